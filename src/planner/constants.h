#pragma once

#include "planner/scope.h"

// Constants from literals, parameters and subqueries.
namespace stoa {

/// Of the narrowest type that holds it.
[[nodiscard]] ExpressionPtr bind_literal(const sql::Literal& literal);

// These run the plan now.

/// Its one row: a value, or a tuple of several. NULL if it has none.
[[nodiscard]] ExpressionPtr scalar_result(Plan plan, const Scope& scope);

/// Its distinct rows as an array, for IN.
[[nodiscard]] ExpressionPtr set_result(Plan plan, const Scope& scope);

/// Whether it has a row.
[[nodiscard]] ExpressionPtr exists_result(Plan plan, const Scope& scope);

}  // namespace stoa
