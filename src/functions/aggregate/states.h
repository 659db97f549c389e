#pragma once

#include "functions/aggregate/binding.h"

// Aggregate states as values.
namespace stoa {

/// -State: gives the state instead of the result.
[[nodiscard]] AggregatePtr bind_state(std::string_view nested, AggregateBinding& binding);

/// -Merge: takes states instead of rows.
[[nodiscard]] AggregatePtr bind_merge(std::string_view nested, AggregateBinding& binding);

/// -SimpleState: gives the result as a SimpleAggregateFunction.
[[nodiscard]] AggregatePtr bind_simple_state(std::string_view nested, AggregateBinding& binding);

/// Takes states of the AggregateFunction type `type`, and gives the result of its function.
[[nodiscard]] AggregatePtr state_finisher(const Type& type, const BindContext& context);

/// `state + state` and `state * count`, for a call of `plus` or `multiply` that has a state among its arguments.
[[nodiscard]] Binding bind_state_arithmetic(Call& call);

}  // namespace stoa
