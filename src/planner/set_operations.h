#pragma once

#include "planner/scope.h"

namespace stoa {

/// UNION, INTERSECT or EXCEPT.
[[nodiscard]] Plan plan_set_operation(const sql::SetOperation& operation, const Scope& scope);

/// A query named in WITH RECURSIVE. If it reads itself, it is run to its end now.
[[nodiscard]] Plan plan_recursive(const sql::CommonTable& table, const Scope& scope);

[[nodiscard]] const sql::Select& first_select(const sql::Query& query);

}  // namespace stoa
