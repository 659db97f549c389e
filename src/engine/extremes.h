#pragma once

#include "stoa/columns/vector.h"

namespace stoa {

/// Two rows: the least and the greatest value of each column of `rows`, or of each member of a tuple. NULL and NaN
/// count only where there is nothing else. Requires: at least one row.
[[nodiscard]] Batch extremes_of(const Batch& rows);

}  // namespace stoa
