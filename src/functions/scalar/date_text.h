#pragma once

#include "functions/call.h"
#include "stoa/columns/value_text.h"

namespace stoa {

/// What text that is no time comes to.
enum class BadText : uint8_t { fails, gives_null, gives_zero };

/// Reads the first argument as `bare`, a DateTime or a DateTime64.
[[nodiscard]] Kernel time_reader(Call& call, const Type& bare, TimeInput input, BadText bad_text);

}  // namespace stoa
