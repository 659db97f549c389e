#pragma once

#include <cstdint>

namespace stoa {

/// The latest revision of ClickHouse's native protocol that Stoa speaks.
inline constexpr uint32_t protocol_revision = 54460;

}  // namespace stoa
