#include "storage/group_reader.h"

namespace stoa {

GroupReader::GroupReader(std::shared_ptr<const PartFile> file, const RowGroup& group, const PartLayout& layout,
                         ReadForecast forecast)
    : file_(std::move(file)), group_(group), layout_(layout), forecast_(forecast), columns_(layout.columns.size()) {}

const ColumnReader& GroupReader::column(size_t index) const {
  Slot& slot = columns_[index];
  if (const ColumnReader* reader = slot.opened.load(std::memory_order_acquire)) return *reader;
  const std::lock_guard lock(mutex_);
  if (!slot.reader) slot.reader = file_->open_column(group_, layout_.columns[index], forecast_);
  slot.opened.store(slot.reader.get(), std::memory_order_release);
  return *slot.reader;
}

std::optional<Zones> GroupReader::column_zones(size_t index) const {
  const StoredColumn& stored = layout_.columns[index];
  return file_->zones(group_, file_->chunk(group_, stored).zones, stored.type,
                      stored.type.is_bytes() ? column(index).dictionary() : nullptr);
}

std::optional<Zones> GroupReader::key_zones(size_t index, const Type& type) const {
  return file_->zones(group_, group_.key_zones.at(index), type, nullptr);
}

}  // namespace stoa
