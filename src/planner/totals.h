#pragma once

#include "planner/scope.h"

namespace stoa {

/// False if it is plain from the text that `query` has no row of totals.
[[nodiscard]] bool may_have_totals(const sql::Query& query);

/// Not optimized yet.
[[nodiscard]] std::optional<Plan> totals_of(const sql::Query& query, const Scope& outer);

}  // namespace stoa
