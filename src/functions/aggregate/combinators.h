#pragma once

#include <functional>

#include "stoa/functions/aggregate_state.h"

// Functions made of other functions.
namespace stoa {

/// Hides from `inner` the rows that have a NULL argument and, `with_condition`, those whose extra last argument is 0.
[[nodiscard]] AggregatePtr skip_rows(AggregatePtr inner, bool with_condition);

/// Gives the default of `type`, which is the result type of `inner` or its Nullable, for groups that had no row.
[[nodiscard]] AggregatePtr default_if_empty(AggregatePtr inner, Type type);

/// Takes arrays, of equal sizes in each row, and shows `inner` their elements as rows.
[[nodiscard]] AggregatePtr over_elements(AggregatePtr inner);

/// Shows `inner` these expressions over its own arguments.
[[nodiscard]] AggregatePtr with_arguments(AggregatePtr inner, std::vector<ExpressionPtr> arguments);

/// Gives what `change` makes of the results of `inner`, which has `type`.
[[nodiscard]] AggregatePtr with_result(AggregatePtr inner, Type type, std::function<Vector(const Vector&)> change);

/// Gives an expression whose column 0 is the result of `inner`.
[[nodiscard]] AggregatePtr with_result(AggregatePtr inner, const ExpressionPtr& result);

/// The column 0 for with_result().
[[nodiscard]] inline ExpressionPtr result_of(const AggregatePtr& inner) { return make_column(0, inner->result_type()); }

}  // namespace stoa
