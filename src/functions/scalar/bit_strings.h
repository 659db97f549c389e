#pragma once

#include "functions/call.h"

namespace stoa {

/// bitShiftLeft or bitShiftRight of the string in the first argument.
[[nodiscard]] Binding bind_string_shift(Call& call, bool to_left);

[[noreturn]] void fail_negative_shift();

}  // namespace stoa
