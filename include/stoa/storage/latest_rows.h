#pragma once

#include <map>
#include <mutex>

#include "stoa/base/query_control.h"
#include "stoa/base/task_pool.h"
#include "stoa/storage/layout.h"
#include "stoa/storage/part.h"

namespace stoa {

/// FINAL for one ReplacingMergeTree table: finds the rows that newer ones replace, from keys and versions alone. It
/// remembers them, so that after an insert only the new rows are looked up. Thread-safe.
class LatestRows {
 public:
  /// `parts`, in the same order, with the replaced rows counting as deleted. Of equal versions the later part's wins.
  /// `layout` has the virtual columns.
  [[nodiscard]] std::vector<PartPtr> resolve(const std::shared_ptr<const PartLayout>& layout,
                                             std::vector<PartPtr> parts, bool across_partitions, const Workers& workers,
                                             QueryControl& control);

 private:
  /// What is hidden of some parts, which are in the order of their inserts, by each other.
  struct Stage {
    std::vector<std::weak_ptr<const Part>> parts;
    std::vector<RowMask> hidden;
  };

  void resolve_together(const std::shared_ptr<const PartLayout>& layout, std::span<PartPtr> parts,
                        std::vector<Stage>& stages, const Workers& workers, QueryControl& control);

  std::timed_mutex mutex_;

  /// By partition, or under "" for all. Each stage extends the one before, so a merge of new parts keeps the first.
  std::map<std::string, std::vector<Stage>, std::less<>> stages_;
};

}  // namespace stoa
