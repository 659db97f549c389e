#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "storage/part_file.h"

namespace stoa {

/// One query's view of one row group: opens each column on first use. Thread-safe.
class GroupReader {
 public:
  /// Requires: `group` belongs to `file`, and `layout` outlives this.
  GroupReader(std::shared_ptr<const PartFile> file, const RowGroup& group, const PartLayout& layout,
              ReadForecast forecast);

  [[nodiscard]] size_t rows() const { return group_.rows; }
  [[nodiscard]] size_t granule_rows() const { return file_->footer().granule_rows; }
  [[nodiscard]] size_t granules() const { return file_->footer().granules(group_); }

  /// The column at this place in the layout.
  [[nodiscard]] const ColumnReader& column(size_t index) const;
  [[nodiscard]] std::optional<Zones> column_zones(size_t index) const;

  /// Of the expression at this place in computed_keys().
  [[nodiscard]] std::optional<Zones> key_zones(size_t index, const Type& type) const;

 private:
  struct Slot {
    std::atomic<const ColumnReader*> opened = nullptr;
    std::unique_ptr<ColumnReader> reader;
  };

  std::shared_ptr<const PartFile> file_;
  const RowGroup& group_;
  const PartLayout& layout_;
  ReadForecast forecast_;
  mutable std::mutex mutex_;
  mutable std::vector<Slot> columns_;
};

}  // namespace stoa
