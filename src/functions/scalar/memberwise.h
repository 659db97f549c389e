#pragma once

#include "functions/call.h"

namespace stoa {

/// Whether an argument of an arithmetic operator is a tuple or an array.
[[nodiscard]] bool has_composite_argument(const Call& call);

/// `operation` on each member of the tuples, or each element of the arrays, among the arguments. Any other argument
/// is used for all of them.
[[nodiscard]] ExpressionPtr bind_memberwise(const Call& call, std::string_view operation);

}  // namespace stoa
