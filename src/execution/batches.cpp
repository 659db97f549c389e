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

std::vector<Batch> in_pieces(const Batch& batch) {
  std::vector<Batch> pieces;
  for (size_t begin = 0; begin < batch.rows; begin += batch_rows) {
    pieces.push_back(batch.slice(begin, std::min(batch_rows, batch.rows - begin)));
  }
  return pieces;
}

}  // namespace stoa
