#pragma once

#include <cstdint>
#include <string_view>

namespace stoa {

/// The ClickHouse release that Stoa answers as: clients turn features on by it.
inline constexpr std::string_view compatible_version = "26.7.2.1";

/// The latest revision of ClickHouse's native protocol that Stoa speaks.
inline constexpr uint32_t protocol_revision = 54460;

}  // namespace stoa
