#pragma once

#include "functions/aggregate/binding.h"

// The combinators that run another aggregate, given by name and with any combinators of its own, inside them.
namespace stoa {

using NestingBinder = AggregatePtr (*)(std::string_view nested, AggregateBinding& binding);

/// -Array: over the elements of all arrays.
[[nodiscard]] AggregatePtr bind_over_arrays(std::string_view nested, AggregateBinding& binding);

/// -Map: over the values of each key of maps.
[[nodiscard]] AggregatePtr bind_over_maps(std::string_view nested, AggregateBinding& binding);

/// The same, with the aggregate that `of_value` makes for an expression of a value.
[[nodiscard]] AggregatePtr over_maps(Call& call, const std::function<AggregatePtr(const ExpressionPtr&)>& of_value);

/// -ForEach: over the elements at each place of arrays.
[[nodiscard]] AggregatePtr bind_for_each(std::string_view nested, AggregateBinding& binding);

/// -Resample: over the rows whose last argument lies in each of some intervals.
[[nodiscard]] AggregatePtr bind_resample(std::string_view nested, AggregateBinding& binding);

/// -ArgMin and -ArgMax: over the rows that have the lowest, or highest, last argument.
[[nodiscard]] AggregatePtr bind_at_lowest(std::string_view nested, AggregateBinding& binding);
[[nodiscard]] AggregatePtr bind_at_highest(std::string_view nested, AggregateBinding& binding);

/// The aggregate `name` of expressions over the arguments of the function returned. Unlike an AggregateCall, it leaves
/// nothing to whoever runs it.
[[nodiscard]] AggregatePtr bind_nested(std::string_view name, std::span<const ExpressionPtr> parameters,
                                       std::vector<ExpressionPtr> arguments, const BindContext& context);

/// A column for each argument of `call`, which must all be arrays, with the type of its elements.
[[nodiscard]] std::vector<ExpressionPtr> element_columns(const Call& call);

/// Takes arrays, the first of which has keys of the type of the column `key`, and gives an array of tuples: each key,
/// and what `functions` make of the elements that go with it.
[[nodiscard]] AggregatePtr over_keyed_arrays(const ExpressionPtr& key, std::vector<AggregatePtr> functions,
                                             const BindContext& context);

}  // namespace stoa
