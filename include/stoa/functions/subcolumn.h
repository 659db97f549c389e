#pragma once

#include <span>
#include <string>

#include "stoa/functions/expression.h"

namespace stoa {

/// What the names after a value's own name select of it, as in `tags.size0` or `payload.user.id`. Null if the value's
/// type has no such part.
[[nodiscard]] ExpressionPtr make_subcolumn(ExpressionPtr value, std::span<const std::string> path,
                                           const BindContext& context);

}  // namespace stoa
