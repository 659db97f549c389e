#pragma once

#include <memory>
#include <string>
#include <vector>

#include "stoa/base/query_control.h"
#include "stoa/base/task_pool.h"
#include "stoa/columns/batch_source.h"
#include "stoa/storage/layout.h"
#include "stoa/storage/part.h"

namespace stoa {

class SortBound;

/// The shortcuts that a scan may take. None changes an answer.
struct ScanShortcuts {
  bool partition_key = true;
  bool primary_key = true;
  bool min_max = true;

  /// Bit i is for the layout's index i.
  uint64_t skip_indexes = ~uint64_t{0};

  /// Tests the cheapest and most selective condition first, instead of the first.
  bool reorder_conditions = true;
};

/// Rows whose `column` is not among `values` are of no use to the query, and may be left out.
struct ColumnHint {
  size_t column = 0;
  AcceptedRanges values;
};

/// A read of one table's parts.
struct ScanRequest {
  std::shared_ptr<const PartLayout> layout;

  /// A null one is passed over.
  std::vector<PartPtr> parts;

  /// The columns of the output, by their place in the layout. May be empty.
  std::vector<size_t> columns;

  /// Only rows for which all are true come out. They read the layout's columns. One that can fail sees only the rows
  /// that passed those before it.
  std::vector<ExpressionPtr> conditions;
  ScanShortcuts shortcuts;

  /// From joins, on the columns of the layout.
  std::vector<ColumnHint> hints;

  /// Set by a sort with a limit: rows whose `bounded_column` of the layout is past `bound` may be left out,
  /// and rows may come in any order.
  std::shared_ptr<const SortBound> bound;
  size_t bounded_column = 0;
};

/// The rows, part after part in stored order. Reports progress to `control`, which must outlive the source.
[[nodiscard]] std::unique_ptr<BatchSource> make_scan(ScanRequest request, QueryControl& control);

// For the store's own work: the `values`, which read the layout's columns, of the rows that `request` finds, in order.

void for_each_batch(ScanRequest request, std::vector<ExpressionPtr> values, QueryControl& control,
                    const BatchConsumer& consume);
[[nodiscard]] std::vector<Batch> collect_batches(ScanRequest request, std::vector<ExpressionPtr> values,
                                                 const Workers& workers, QueryControl& control);

/// What one index leaves of the parts and granules that the one before it left.
struct PruningStep {
  struct Count {
    size_t parts = 0;
    size_t granules = 0;
    uint64_t rows = 0;
  };

  /// "Partition", "PrimaryKey", "Skip" or "MinMax".
  std::string kind;
  Count before;
  Count after;

  /// For "Skip": one of the layout's.
  const SkipIndex* index = nullptr;
};

/// At least one.
[[nodiscard]] std::vector<PruningStep> explain_pruning(const ScanRequest& request);

/// Those that pruning leaves.
[[nodiscard]] size_t count_granules(const ScanRequest& request);

/// Whether the layout's index at `place` can serve a condition.
[[nodiscard]] bool can_use_index(const ScanRequest& request, size_t place);

/// Why the sorting key can serve no condition; empty if it can.
[[nodiscard]] std::string why_key_is_unused(const ScanRequest& request);

/// The parts, of the projection's layout, that stand for `part`. None if it lacks the projection or has deleted rows.
[[nodiscard]] std::vector<PartPtr> projected_parts(const Part& part, const Projection& projection);

}  // namespace stoa
