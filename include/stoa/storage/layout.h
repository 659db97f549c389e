#pragma once

#include <vector>

#include "stoa/functions/expression.h"

namespace stoa {

struct StoredColumn {
  /// Names the column in parts. Never reused within a table.
  uint32_t id = 0;
  Type type;

  /// Size matters more than speed for this column, as CODEC(ZSTD) says.
  bool favour_size = false;
};

/// How a table's rows are kept in parts. Expressions read `columns` by position.
struct PartLayout {
  std::vector<StoredColumn> columns;
  std::vector<ExpressionPtr> sorting_key;
  std::vector<ExpressionPtr> partition_key;

  /// The rows of a granule, the unit of the indexes.
  size_t granule_rows = 8192;
};

}  // namespace stoa
