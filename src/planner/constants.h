#pragma once

#include "planner/scope.h"
#include "stoa/functions/membership.h"

// Constants from literals, parameters and subqueries.
namespace stoa {

/// Of the narrowest type that holds it.
[[nodiscard]] ExpressionPtr bind_literal(const sql::Literal& literal);

// These run the plan now.

/// Its one row: a value, or a tuple of several. NULL if it has none.
[[nodiscard]] ExpressionPtr scalar_result(Plan plan, const Scope& scope);

/// For IN.
[[nodiscard]] RowSet set_result(Plan plan, const Scope& scope);

/// Whether it has a row.
[[nodiscard]] ExpressionPtr exists_result(Plan plan, const Scope& scope);

}  // namespace stoa
