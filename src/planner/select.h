#pragma once

#include "planner/scope.h"

namespace stoa {

/// The rows of FROM and of the joins after it.
[[nodiscard]] Relation open_source(const sql::Select& select, const Scope& scope);

/// The result of a SELECT, or the row that its own WITH TOTALS adds.
enum class SelectPart : uint8_t { rows, totals };

/// `scope` is the one inside `select`.
[[nodiscard]] Plan plan_select(const sql::Select& select, SelectPart part, const Scope& scope);

/// The same with `from` for the table in its FROM.
[[nodiscard]] Plan plan_upon(Relation from, const sql::Select& select, SelectPart part, const Scope& scope);

}  // namespace stoa
