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
  /// Requires: `group` belongs to `part`, which is at `part_index` among those being read, and `layout` outlives this.
  GroupReader(PartPtr part, size_t part_index, const RowGroup& group, const PartLayout& layout, ReadForecast forecast);

  [[nodiscard]] size_t rows() const { return group_.rows; }

  /// The number of its first row in the part.
  [[nodiscard]] uint64_t first_row() const { return group_.first_row; }
  [[nodiscard]] size_t granule_rows() const { return file_->footer().granule_rows; }
  [[nodiscard]] size_t granules() const { return file_->footer().granules(group_); }

  /// Of the `count` rows from `begin` on, those that are not deleted. Nothing if none is.
  [[nodiscard]] std::optional<Selection> live_rows(size_t begin, size_t count) const {
    return part_->deleted().others(first_row() + begin, count);
  }

  /// The column at this place in the layout. One that the part does not have is computed.
  [[nodiscard]] const ColumnReader& column(size_t index) const;

  /// The `count` rows from `begin` on, deleted or not. Nothing is computed for deleted rows, which get any value.
  [[nodiscard]] Vector read_all(size_t index, size_t begin, size_t count) const;
  [[nodiscard]] std::optional<Zones> column_zones(size_t index) const;

  /// The bytes of a skip index, whose `rows` are the granules. Nothing if the group does not have it.
  [[nodiscard]] std::optional<EncodedColumn> derived(uint64_t signature) const;

  /// Of the expression at this place in computed_keys().
  [[nodiscard]] std::optional<Zones> key_zones(size_t index, const Type& type) const;

 private:
  struct Slot {
    std::atomic<const ColumnReader*> opened = nullptr;
    std::unique_ptr<ColumnReader> reader;
  };

  [[nodiscard]] std::unique_ptr<ColumnReader> open(const StoredColumn& column) const;

  PartPtr part_;
  size_t part_index_;
  std::shared_ptr<const PartFile> file_;
  const RowGroup& group_;
  const PartLayout& layout_;
  ReadForecast forecast_;
  mutable std::mutex mutex_;
  mutable std::vector<Slot> columns_;
};

}  // namespace stoa
