#pragma once

#include <span>

#include "stoa/base/query_control.h"
#include "stoa/base/stream.h"
#include "stoa/base/task_pool.h"
#include "stoa/encoding/effort.h"
#include "stoa/storage/layout.h"
#include "stoa/storage/part.h"

namespace stoa {

/// Where a merge ends a row group. Larger groups share their dictionaries more widely, and take more memory to write.
struct RowGroupLimit {
  uint64_t rows = 16 << 20;
  uint64_t column_bytes = 640 << 20;
};

/// Where a new part goes, and the means to write it.
struct PartTarget {
  const PartLayout& layout;
  ByteSink& out;
  Effort effort = Effort::light;
  Workers workers;

  /// Checked often, so that the work can be cancelled.
  QueryControl& control;
  RowGroupLimit group_limit;

  /// Whether rows with equal keys are folded as the layout says. Then the part may be left without rows.
  bool folds = true;
};

/// Sorts and encodes the rows of `batches`, which have the layout's columns, as one part. Rows with equal keys keep
/// their order. Requires: at least one row, and no more than a few million.
PartSize write_part(std::span<const Batch> batches, const PartTarget& target);

/// Merges `parts`, oldest first, into one, in memory that does not grow with their size.
/// Of rows with equal keys, the older come first, and deleted rows are left out.
/// `sources`, unless it is null, gets for each row that is written the place of the part that it came from.
PartSize merge_parts(std::span<const PartPtr> parts, const PartTarget& target, Buffer<uint8_t>* sources = nullptr);

}  // namespace stoa
