#pragma once

#include <optional>
#include <span>
#include <vector>

#include "stoa/base/query_control.h"
#include "stoa/base/task_pool.h"
#include "stoa/storage/snapshot.h"

namespace stoa {

class Store;

/// New values for some columns in some rows of a part.
struct Patch {
  /// Rising.
  Buffer<uint64_t> rows;

  /// Places in the layout, and their values for those rows.
  std::vector<size_t> columns;
  std::vector<Vector> values;
};

/// Writes parts for a store in place of others. What gives nothing has no rows left.
class PartEditor {
 public:
  /// The parts that it writes have `layout`. All must outlive it.
  PartEditor(Store& store, const PartLayout& layout, const Workers& workers, QueryControl& control)
      : store_(store), layout_(layout), workers_(workers), control_(control) {}

  /// The rows of `parts`, oldest first, that are not deleted, folded as the engine says.
  [[nodiscard]] std::optional<WrittenPart> merge(std::vector<PartPtr> parts) const;

  /// The rows of `part` that are not deleted, as they are.
  [[nodiscard]] std::optional<WrittenPart> compact(const PartPtr& part) const;

  /// The same rows in the same order, of which the same are deleted. Columns that do not change are copied without
  /// being decoded. `from` is the layout that `part` was written for, or that of another table with the same columns.
  [[nodiscard]] WrittenPart rewrite(const PartPtr& part, const PartLayout& from, const Patch& patch = {}) const;

  /// Whether a part that was written for an earlier layout of the table can be read as it is.
  [[nodiscard]] bool fits(const Part& part) const;

  /// Whether it also lacks nothing that a rewrite would give it.
  [[nodiscard]] bool is_complete(const Part& part) const;

  /// Converts a part that does not fit, and sorts it again if need be.
  [[nodiscard]] std::optional<WrittenPart> conform(const PartPtr& part) const;

  /// Makes one part of any number of rows, in bounded memory.
  class Sorter {
   public:
    explicit Sorter(const PartEditor& editor) : editor_(editor) {}

    /// `rows` have the layout's columns, and are newer than those before.
    void add(Batch rows);
    [[nodiscard]] std::optional<WrittenPart> finish();

   private:
    void write_run();

    const PartEditor& editor_;
    std::vector<Batch> block_;
    uint64_t rows_ = 0;
    uint64_t bytes_ = 0;
    std::vector<WrittenPart> runs_;
  };

 private:
  [[nodiscard]] WrittenPart write_merged(std::span<const PartPtr> parts, Effort effort, bool folds) const;

  Store& store_;
  const PartLayout& layout_;
  const Workers& workers_;
  QueryControl& control_;
};

[[nodiscard]] bool has_column(const Part& part, uint32_t id);

/// Whether its rows with equal keys were folded as the engine says.
[[nodiscard]] bool is_folded(const Part& part);

/// Whether the bytes of a column of one type are the same values of the other.
[[nodiscard]] bool stores_alike(const Type& from, const Type& to);

}  // namespace stoa
