#pragma once

#include "planner/scope.h"

namespace stoa {

/// The rows of FROM and of the joins after it.
[[nodiscard]] Relation open_source(const sql::Select& select, const Scope& scope);

/// `scope` is the one inside `select`.
[[nodiscard]] Plan plan_select(const sql::Select& select, const Scope& scope);

/// The row of a SELECT WITH TOTALS.
[[nodiscard]] Plan plan_own_totals(const sql::Select& select, const Scope& scope);

}  // namespace stoa
