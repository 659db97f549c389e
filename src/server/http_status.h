#pragma once

#include "stoa/base/error.h"

namespace stoa {

/// The HTTP status that ClickHouse gives for an error.
[[nodiscard]] int http_status(ErrorCode code);

}  // namespace stoa
