#pragma once

#include "stoa/storage/scan.h"

namespace stoa {

/// How well a scan was served by the table's keys and indexes. The scan counts these on its way.
struct ScanReport {
  /// The conditions on one column that its zones can judge, and that sorting by it would therefore serve.
  struct Filter {
    size_t column = 0;

    /// Of the rows that were read and had passed the conditions before these.
    double share_passed = 1;
  };

  /// A skip index that serves a condition, with the granules that were in the running before and after it. Only those
  /// that have the index count.
  struct Index {
    size_t place = 0;
    uint64_t granules_before = 0;
    uint64_t granules_after = 0;
  };

  std::shared_ptr<const PartLayout> layout;
  uint64_t granules = 0;

  /// The row groups of which pruning has left anything, and all their granules.
  uint64_t groups_left = 0;
  uint64_t granules_of_groups = 0;
  uint64_t granules_left = 0;

  /// Fewer than are left if a LIMIT ends the scan.
  uint64_t granules_read = 0;
  std::vector<Filter> filters;
  std::vector<Index> indexes;
};

/// As the other make_scan. `report` must outlive the source, and is complete when that is gone.
[[nodiscard]] std::unique_ptr<BatchSource> make_scan(ScanRequest request, QueryControl& control, ScanReport& report);

/// Differs between layouts whose sorting or partition keys do.
[[nodiscard]] uint64_t key_hash(const PartLayout& layout);

}  // namespace stoa
