#pragma once

#include <memory>
#include <vector>

#include "stoa/storage/scan_report.h"
#include "storage/group_reader.h"

namespace stoa {

/// At most batch_rows neighbouring rows that pruning has left.
struct ScanPiece {
  std::shared_ptr<const GroupReader> group;
  uint32_t begin = 0;
  uint32_t rows = 0;

  /// Bit i is set if condition i is known to hold for every row.
  uint64_t proven = 0;

  /// Those whose first row it has.
  [[nodiscard]] size_t granules_begun() const {
    const size_t size = group->granule_rows();
    return ((begin + rows + size - 1) / size) - ((begin + size - 1) / size);
  }

  [[nodiscard]] bool is_proven(size_t condition) const { return condition < 64 && ((proven >> condition) & 1) != 0; }
};

struct ScanPlan {
  /// In the order to read them.
  std::vector<ScanPiece> pieces;

  /// If the scan has a bound that zones can serve: for each piece, a value that no row of it sorts before.
  Vector earliest;

  /// For each condition, whether zones can judge it.
  std::vector<bool> is_judged;
};

/// Counts in `report` what pruning leaves. Requires: `request` outlives the result.
[[nodiscard]] ScanPlan plan_scan(const ScanRequest& request, ScanReport& report);

}  // namespace stoa
