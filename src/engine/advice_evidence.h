#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/statement_context.h"

// What the query log has seen of the tables' keys and indexes in the last days.
namespace stoa {

inline constexpr int evidence_days = 7;

/// Sorting cannot spare a scan much that reads fewer granules.
inline constexpr uint64_t least_granules = 8;

/// The scans that filtered by the same columns, and with the same success.
struct ScanEvidence {
  /// The keys that the table had then.
  uint64_t key_hash = 0;
  std::vector<std::string> filtered;

  /// Those of them that kept few of the rows, although most granules had to be read.
  std::vector<std::string> missed;
  uint64_t scans = 0;
  uint64_t granules_read = 0;

  /// Within the row groups that were read, and so by the order of their rows.
  uint64_t granules_skipped = 0;
};

struct IndexEvidence {
  uint64_t scans = 0;

  /// Those that tested enough granules to tell.
  uint64_t telling_scans = 0;
  uint64_t granules_before = 0;
  uint64_t granules_after = 0;
};

struct TableEvidence {
  std::vector<ScanEvidence> scans;

  /// By their signatures.
  std::map<uint64_t, IndexEvidence> indexes;
};

[[nodiscard]] std::map<TableId, TableEvidence> gather_evidence(const StatementContext& context);

}  // namespace stoa
