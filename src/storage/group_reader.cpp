#include "storage/group_reader.h"

#include <numeric>

#include "stoa/base/text.h"
#include "stoa/functions/evaluator.h"

namespace stoa {
namespace {

class ComputedColumn final : public ColumnReader {
 public:
  ComputedColumn(const GroupReader& group, const ExpressionPtr& value, std::string_view name)
      : group_(group), inputs_(used_columns(*value)), value_({value}), name_(name) {}

  [[nodiscard]] Vector read(size_t begin, size_t count, const Selection* selection) const override {
    Batch rows{.columns = std::vector<Vector>(inputs_.empty() ? 0 : inputs_.back() + 1),
               .rows = selection != nullptr ? selection->count() : count};
    for (const size_t input : inputs_) rows.columns[input] = group_.column(input).read(begin, count, selection);
    try {
      return value_.evaluate(rows).columns[0];
    } catch (const Error& error) {
      throw error.at("Column " + quoted_name(name_));
    }
  }

 private:
  const GroupReader& group_;
  std::vector<size_t> inputs_;
  Evaluator value_;
  std::string_view name_;
};

class RowNumbers final : public ColumnReader {
 public:
  explicit RowNumbers(uint64_t first) : first_(first) {}

  [[nodiscard]] Vector read(size_t begin, size_t count, const Selection* selection) const override {
    Buffer<uint64_t> numbers(selection != nullptr ? selection->count() : count);
    if (selection == nullptr) {
      std::iota(numbers.begin(), numbers.end(), first_ + begin);
    } else {
      std::ranges::transform(selection->rows(), numbers.begin(),
                             [first = first_ + begin](uint32_t row) { return first + row; });
    }
    return Vector(std::move(numbers));
  }

 private:
  uint64_t first_;
};

}  // namespace

GroupReader::GroupReader(PartPtr part, size_t part_index, const RowGroup& group, const PartLayout& layout,
                         ReadForecast forecast)
    : part_(std::move(part)),
      part_index_(part_index),
      file_(part_->file()),
      group_(group),
      layout_(layout),
      forecast_(forecast),
      columns_(layout.columns.size()) {}

const ColumnReader& GroupReader::column(size_t index) const {
  Slot& slot = columns_[index];
  if (const ColumnReader* reader = slot.opened.load(std::memory_order_acquire)) return *reader;
  const std::lock_guard lock(mutex_);
  if (!slot.reader) slot.reader = open(layout_.columns[index]);
  slot.opened.store(slot.reader.get(), std::memory_order_release);
  return *slot.reader;
}

std::unique_ptr<ColumnReader> GroupReader::open(const StoredColumn& column) const {
  const auto constant = [&](Value value) {
    return std::make_unique<ComputedColumn>(*this, make_constant(std::move(value), column.type), column.name);
  };
  switch (column.origin) {
    case ColumnOrigin::part_name:
      return constant(part_->name());
    case ColumnOrigin::partition_id:
      return constant(std::string(part_->partition_id()));
    case ColumnOrigin::part_index:
      return constant(part_index_);
    case ColumnOrigin::part_offset:
      return std::make_unique<RowNumbers>(first_row());
    case ColumnOrigin::part_of_column:
      if (const ColumnChunk* chunk = file_->find_chunk(group_, layout_.columns[column.whole].id)) {
        return ColumnReader::open_part(layout_.columns[column.whole].type,
                                       file_->encoded(chunk->values, rows(), forecast_), *column.part);
      }
      break;
    case ColumnOrigin::stored:
      break;
  }
  if (const ColumnChunk* chunk = file_->find_chunk(group_, column.id))
    return ColumnReader::open(column.type, file_->encoded(chunk->values, rows(), forecast_));
  if (!column.if_missing) return constant(Value::default_of(column.type));
  return std::make_unique<ComputedColumn>(*this, column.if_missing, column.name);
}

Vector GroupReader::read_all(size_t index, size_t begin, size_t count) const {
  const StoredColumn& stored = layout_.columns[index];
  // A reader of its own lets go of what it decodes.
  const std::unique_ptr<ColumnReader> reader = open(stored);
  const bool is_computed = file_->find_chunk(group_, stored.id) == nullptr;
  const std::optional<Selection> live = is_computed ? live_rows(begin, count) : std::nullopt;
  if (!live) return reader->read(begin, count, nullptr);
  if (live->count() == 0) return Vector::constant(stored.type, Value::default_of(stored.type), count);
  Buffer<uint32_t> sources(count, 0);
  for (uint32_t i = 0; const uint32_t row : live->rows()) sources[row] = i++;
  return reader->read(begin, count, &*live).take(sources);
}

std::optional<Zones> GroupReader::column_zones(size_t index) const {
  const StoredColumn& stored = layout_.columns[index];
  const ColumnChunk* chunk = file_->find_chunk(group_, stored.id);
  if (chunk == nullptr || chunk->zones.size == 0) return std::nullopt;
  return file_->zones(group_, chunk->zones, stored.type, stored.type.is_bytes() ? column(index).dictionary() : nullptr);
}

std::optional<EncodedColumn> GroupReader::derived(uint64_t signature) const {
  const auto found = group_.derived.find(signature);
  return found == group_.derived.end() ? std::nullopt : std::optional(file_->encoded(found->second, granules(), {}));
}

std::optional<Zones> GroupReader::key_zones(size_t index, const Type& type) const {
  return file_->zones(group_, group_.key_zones.at(index), type, nullptr);
}

}  // namespace stoa
