#pragma once

#include "planner/scope.h"

namespace stoa {

/// numbers(), values(), format() or file().
[[nodiscard]] ReadTable open_table_function(const sql::TableFunction& function, const Scope& scope);

}  // namespace stoa
