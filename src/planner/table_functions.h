#pragma once

#include "planner/scope.h"

namespace stoa {

/// The rows of a table function or of a parameterized view.
[[nodiscard]] Relation open_table_function(const sql::TableFunction& function, const Scope& scope);

}  // namespace stoa
