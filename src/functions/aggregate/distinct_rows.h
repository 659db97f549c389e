#pragma once

#include <vector>

#include "stoa/functions/aggregate.h"

namespace stoa {

/// Keeps the first `limit` different rows of arguments of `types`, and gives what `inner` makes of them; or, if `inner`
/// is null, how many they are.
[[nodiscard]] AggregatePtr over_distinct_rows(AggregatePtr inner, std::vector<Type> types, size_t limit);

/// For each of the flat `states` that such a function of one `type` has stored, an array of its values.
[[nodiscard]] Vector distinct_states_to_arrays(const Type& type, const Vector& states);

/// The opposite. Requires: `arrays` are flat, and none has an element twice.
[[nodiscard]] Vector arrays_to_distinct_states(const Type& type, const Vector& arrays);

}  // namespace stoa
