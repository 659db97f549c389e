#pragma once

#include <functional>

#include "stoa/functions/aggregate.h"

// Columns of the types AggregateFunction and SimpleAggregateFunction. docs/aggregate-states.md has the stored form.
namespace stoa {

/// `type` with the registered name for each aggregate function in it, also inside arrays, maps and tuples. Throws if
/// one is unknown, does not take its parameters or arguments, or cannot be that of a SimpleAggregateFunction.
[[nodiscard]] Type checked_aggregate_types(const Type& type, const BindContext& context);

/// Whether both are AggregateFunction types, and the bytes of one are the same state of the other.
[[nodiscard]] bool have_same_states(const Type& a, const Type& b);

/// Turns states of the type `from`, or strings, into states of the type `to`; it throws if a string is no such state.
/// Throws cannot_convert_type if there is no such conversion.
[[nodiscard]] std::function<Vector(const Vector&)> state_conversion(const Type& from, const Type& to,
                                                                    const BindContext& context);

/// For an AggregateFunction or SimpleAggregateFunction type, the aggregate that takes values of that type as its only
/// argument and gives one that stands for them all. Null for any other type.
[[nodiscard]] AggregatePtr make_column_fold(const Type& type, const BindContext& context);

/// Gives the stored states of `inner`, as values of `type`, instead of its results.
[[nodiscard]] AggregatePtr giving_states(AggregatePtr inner, Type type);

/// Takes stored states of `inner`, as values of `type`, instead of its arguments.
[[nodiscard]] AggregatePtr taking_states(AggregatePtr inner, Type type);

}  // namespace stoa
