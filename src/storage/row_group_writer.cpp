#include "storage/row_group_writer.h"

#include <numeric>

#include "stoa/columns/sort.h"
#include "stoa/encoding/column_writer.h"
#include "stoa/functions/evaluator.h"

namespace stoa {
namespace {

/// Handing columns of fewer rows to other threads costs more than it saves.
constexpr size_t least_parallel_rows = 4096;

struct Footprint {
  uint64_t plain_bytes = 0;
  uint64_t working_bytes = 0;
};

Footprint footprint_of(const Vector& values) {
  Footprint result;
  if (values.is_coded()) {
    const size_t entries = values.dictionary().size();
    const size_t entry_bytes = values.dictionary().slice(0, entries).byte_size();
    result.plain_bytes = entry_bytes * values.size() / std::max<size_t>(entries, 1);
    result.working_bytes = entry_bytes + values.byte_size();
  } else if (is_scalar(values.physical())) {
    result.plain_bytes = result.working_bytes = values.byte_size();
  } else if (values.physical() == Physical::array) {
    result.plain_bytes = result.working_bytes = values.offsets().size_bytes();
  }
  for (const Vector& child : values.children()) {
    const Footprint of_child = footprint_of(child);
    result.plain_bytes += of_child.plain_bytes;
    result.working_bytes += of_child.working_bytes;
  }
  return result;
}

/// The columns that `expressions` read, rising.
std::vector<size_t> columns_of(std::span<const ExpressionPtr> expressions) {
  std::vector<size_t> columns;
  for (const ExpressionPtr& expression : expressions) {
    std::ranges::copy(used_columns(*expression), std::back_inserter(columns));
  }
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  return columns;
}

}  // namespace

RowGroupWriter::RowGroupWriter(const PartTarget& target)
    : target_(target), footer_{.granule_rows = target.layout.granule_rows}, body_(target.out) {
  for (const StoredColumn& column : target.layout.columns) {
    footer_.columns.push_back({.id = column.id, .type = column.type.name()});
  }
}

Buffer<uint32_t> RowGroupWriter::write(const UnsortedRows& input) {
  const PartLayout& layout = target_.layout;
  const Workers workers = input.rows < least_parallel_rows ? Workers() : target_.workers;
  const auto fetch = [&](size_t column) {
    target_.control.check();
    return join_for_writing(input.fetch(column));
  };

  std::vector<ExpressionPtr> key_expressions = layout.sorting_key;
  std::ranges::copy(computed_keys(layout), std::back_inserter(key_expressions));
  const std::vector<size_t> key_columns = columns_of(key_expressions);
  Batch fetched{.columns = std::vector<Vector>(layout.columns.size()), .rows = input.rows};
  workers.run(key_columns.size(), [&](size_t i, size_t) { fetched.columns[key_columns[i]] = fetch(key_columns[i]); });

  Batch keys = Evaluator(std::move(key_expressions)).evaluate(fetched);
  std::vector<SortColumn> sort_columns;
  for (size_t i = 0; i < layout.sorting_key.size(); ++i) sort_columns.push_back({.values = keys.columns[i]});
  Buffer<uint32_t> order = sort_rows(std::exchange(sort_columns, {}), input.rows, workers);
  if (input.stop_row) order.resize(std::ranges::find(order, *input.stop_row) - order.begin());
  const bool reordered = order.size() < input.rows || !std::ranges::is_sorted(order);

  RowGroup group{.rows = order.size(), .columns = std::vector<ColumnChunk>(layout.columns.size())};
  write_keys(std::exchange(keys, {}), order, group);

  // The slowest columns start first, so that the workers end together.
  std::vector<size_t> columns(layout.columns.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::sort(columns, {}, [&](size_t i) { return std::pair(is_number(layout.columns[i].type.physical()), i); });
  workers.run(columns.size(), [&](size_t task, size_t) {
    const size_t i = columns[task];
    Vector values = std::ranges::binary_search(key_columns, i) ? std::move(fetched.columns[i]) : fetch(i);
    if (reordered) values = values.take(order);
    target_.control.check();
    group.columns[i] = write_chunk(layout.columns[i], values);
  });
  footer_.groups.push_back(std::move(group));
  return order;
}

/// `keys` has the sorting key and then the computed keys, unsorted.
void RowGroupWriter::write_keys(const Batch& keys, std::span<const uint32_t> order, RowGroup& group) {
  const size_t key_size = target_.layout.sorting_key.size();
  std::string bytes;
  for (size_t i = key_size; i < keys.columns.size(); ++i) {
    write_zones(keys.columns[i].take(order).flatten(), footer_.granule_rows, bytes);
    group.key_zones.push_back(append(std::exchange(bytes, {})));
  }
  Buffer<uint32_t> first_rows;
  for (size_t row = 0; row < order.size(); row += footer_.granule_rows) first_rows.push_back(order[row]);
  const Vector key =
      Vector::tuple({keys.columns.begin(), keys.columns.begin() + static_cast<ptrdiff_t>(key_size)}, keys.rows);
  write_column(sorting_key_type(target_.layout), key.take(first_rows).flatten_deep(), {}, bytes);
  group.first_keys = append(bytes);
}

ColumnChunk RowGroupWriter::write_chunk(const StoredColumn& column, const Vector& values) {
  const Footprint footprint = footprint_of(values);
  plain_bytes_ += footprint.plain_bytes;
  std::string bytes;
  write_column(column.type, values, {.effort = target_.effort, .favour_size = column.favour_size}, bytes);
  const size_t values_size = bytes.size();
  write_zones(values, footer_.granule_rows, bytes);
  const Extent both = append(bytes);
  return {.values = {.offset = both.offset, .size = values_size},
          .zones = {.offset = both.offset + values_size, .size = both.size - values_size},
          .working_bytes = footprint.working_bytes};
}

Extent RowGroupWriter::append(std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  const Extent extent{.offset = body_.size(), .size = bytes.size()};
  body_.write(bytes);
  return extent;
}

PartSize RowGroupWriter::finish() {
  PartSize size{.bytes = finish_part(footer_, body_, target_.out), .plain_bytes = plain_bytes_};
  for (const RowGroup& group : footer_.groups) {
    size.rows += group.rows;
    size.granules += footer_.granules(group);
  }
  return size;
}

PartSize write_part(std::span<const Batch> batches, const PartTarget& target) {
  UnsortedRows input{.fetch = [&](size_t column) {
    std::vector<Vector> pieces;
    pieces.reserve(batches.size());
    for (const Batch& batch : batches) pieces.push_back(batch.columns[column]);
    return pieces;
  }};
  for (const Batch& batch : batches) input.rows += batch.rows;
  RowGroupWriter writer(target);
  writer.write(input);
  return writer.finish();
}

}  // namespace stoa
