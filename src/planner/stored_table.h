#pragma once

#include "planner/scope.h"

namespace stoa {

/// With `final`, rows with equal keys are folded as the table's engine says.
[[nodiscard]] Relation open_stored(StoredTable table, bool final, const BindContext& context);

}  // namespace stoa
