#pragma once

#include <vector>

#include "stoa/functions/aggregate.h"

namespace stoa {

/// Keeps a state of each of `functions` for every different value of the first argument, which must not be NULL.
/// They all see all arguments. Gives an array with a tuple of their results for each key, in the order of the keys.
[[nodiscard]] AggregatePtr per_key(std::vector<AggregatePtr> functions);

/// One row: the result of `function` for a group that has none.
[[nodiscard]] Vector result_without_rows(const AggregateFunction& function);

/// The result of `function` for each of `rows` rows, as if each were a group.
[[nodiscard]] Vector aggregate_each_row(const AggregateFunction& function, std::span<const Vector> arguments,
                                        size_t rows);

}  // namespace stoa
