#include "execution/batches.h"

namespace stoa {

std::vector<Batch> read_all(Source input, const Resources& resources) {
  std::vector<Batch> batches;
  OrderedReader reader(std::move(input), resources);
  while (std::optional<Batch> batch = reader.next()) batches.push_back(std::move(*batch));
  return batches;
}

std::vector<Vector> columns_at(const Batch& batch, std::span<const size_t> places) {
  std::vector<Vector> columns;
  columns.reserve(places.size());
  for (const size_t place : places) columns.push_back(batch.columns[place]);
  return columns;
}

Buffer<uint8_t> mark_changes(std::span<const Vector> columns, size_t rows) {
  Buffer<uint8_t> changes(rows, 0);
  uint8_t* marks = changes.data();
  if (rows > 0) marks[0] = 1;
  for (const Vector& column : columns) {
    const Vector flat = column.flatten_deep();
    if (!is_integer(flat.physical()) || flat.nulls() != nullptr) {
      for (size_t i = 1; i < rows; ++i) marks[i] |= static_cast<uint8_t>(compare_rows(flat, i - 1, flat, i) != 0);
      continue;
    }
    visit_width(byte_width(flat.physical()), [&]<typename T>() {
      const T* values = flat.values<T>().data();
      for (size_t i = 1, end = rows; i < end; ++i) marks[i] |= static_cast<uint8_t>(values[i - 1] != values[i]);
    });
  }
  return changes;
}

std::vector<Batch> in_pieces(const Batch& batch) {
  std::vector<Batch> pieces;
  for (size_t begin = 0; begin < batch.rows; begin += batch_rows) {
    pieces.push_back(batch.slice(begin, std::min(batch_rows, batch.rows - begin)));
  }
  return pieces;
}

}  // namespace stoa
