#pragma once

#include "planner/scope.h"

namespace stoa {

/// `scope` is the one inside `select`.
[[nodiscard]] Plan plan_select(const sql::Select& select, const Scope& scope);

}  // namespace stoa
