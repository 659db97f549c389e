#include <cmath>

#include "execution/batches.h"
#include "execution/operators.h"

namespace stoa {
namespace {

/// The rows that `number` stands for, of `total`.
size_t count_of(double number, size_t total) {
  const auto all = static_cast<double>(total);
  const double size = std::abs(number);
  return static_cast<size_t>(std::min(size < 1 ? std::ceil(size * all) : size, all));
}

}  // namespace

Source slice(Source input, const step::Slice& step, const Resources& resources) {
  std::vector<Batch> batches = read_all(std::move(input), resources);
  if (batches.empty()) return source_of({});
  const Batch all = Batch::concat(std::exchange(batches, {}));
  const size_t skipped = count_of(step.offset, all.rows);
  const size_t first = step.offset < 0 ? 0 : skipped;
  const size_t last = first + all.rows - skipped;
  const size_t count = step.limit ? std::min(count_of(*step.limit, all.rows), last - first) : last - first;
  const bool from_end = step.limit.value_or(0) < 0;
  size_t begin = from_end ? last - count : first;
  size_t end = begin + count;
  if (count > 0 && !step.ties.empty()) {
    const Buffer<uint8_t> changes = mark_changes(columns_at(all, step.ties), all.rows);
    while (from_end && begin > first && changes[begin] == 0) --begin;
    while (!from_end && end < last && changes[end] == 0) ++end;
  }
  return source_of(in_pieces(all.slice(begin, end - begin)));
}

}  // namespace stoa
