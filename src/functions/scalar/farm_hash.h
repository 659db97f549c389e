#pragma once

#include <cstdint>
#include <string_view>

namespace stoa {

/// FarmHash's Fingerprint64, by Geoff Pike.
[[nodiscard]] uint64_t farm_fingerprint(std::string_view bytes);

}  // namespace stoa
