#pragma once

#include <cstdint>
#include <string_view>

namespace stoa {

/// The 64-bit XXH3 of `bytes`. It is stored on disk, so it can never change.
[[nodiscard]] uint64_t checksum(std::string_view bytes, uint64_t seed = 0) noexcept;

}  // namespace stoa
