#pragma once

#include <vector>

#include "stoa/functions/aggregate.h"

namespace stoa {

/// Keeps the first `limit` different rows of arguments of `types`, and gives what `inner` makes of them; or, if `inner`
/// is null, how many they are.
[[nodiscard]] AggregatePtr over_distinct_rows(AggregatePtr inner, std::vector<Type> types, size_t limit);

}  // namespace stoa
