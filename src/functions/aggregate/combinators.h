#pragma once

#include "stoa/functions/aggregate.h"

namespace stoa {

/// Hides from `inner` the rows that have a NULL argument and, `with_condition`, those whose extra last argument is 0.
[[nodiscard]] AggregatePtr skip_rows(AggregatePtr inner, bool with_condition);

/// Gives the default of `type`, which is the result type of `inner` or its Nullable, for groups that had no row.
[[nodiscard]] AggregatePtr default_if_empty(AggregatePtr inner, Type type);

}  // namespace stoa
