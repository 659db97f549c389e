#include <numeric>

#include "execution/batches.h"
#include "execution/operators.h"
#include "execution/row_numbering.h"
#include "execution/spill.h"

namespace stoa {
namespace {

/// Of the memory that is left, what the values seen may take. Growing their table takes twice as much again.
constexpr double distinct_memory_share = 0.2;

/// Passes new rows on as they come. Once its share of memory is spent, the rows that it has not seen yet go to disk
/// with their numbers, are made distinct a partition at a time, and are sorted back into their order.
class Distinct final : public Sequence {
 public:
  Distinct(Source input, const Schema& schema, const step::Distinct& step, const Resources& resources, size_t depth)
      : input_(std::make_unique<OrderedReader>(std::move(input), resources)),
        schema_(schema),
        step_(step),
        resources_(resources),
        depth_(depth),
        budget_(resources.control.memory, distinct_memory_share),
        seen_(std::make_unique<RowNumbering>(schema, step.columns)) {}

 private:
  std::optional<Batch> next_batch() override {
    constexpr size_t least_spilled_values = 1 << 16;
    if (seen_ && seen_->size() >= least_spilled_values && depth_ < deepest_spill && budget_.is_spent()) spill_rest();
    std::optional<Batch> batch = input_->next();
    if (!batch) return std::nullopt;
    if (seen_) return new_rows(*batch);
    batch->columns.pop_back();
    return batch;
  }

  Batch new_rows(const Batch& batch) {
    size_t next_value = seen_->size();
    const Buffer<uint32_t> values = seen_->number(columns_at(batch, step_.columns), batch.rows);
    Buffer<uint32_t> first_rows;
    for (uint32_t row = 0; row < values.size(); ++row) {
      if (values[row] != next_value) continue;
      first_rows.push_back(row);
      ++next_value;
    }
    return batch.take(first_rows);
  }

  [[nodiscard]] Batch unseen_rows(const Batch& batch) {
    const Buffer<uint32_t> values = seen_->find(columns_at(batch, step_.columns), batch.rows);
    Buffer<uint32_t> rows;
    for (uint32_t row = 0; row < values.size(); ++row) {
      if (values[row] == no_group) rows.push_back(row);
    }
    return batch.take(rows);
  }

  void spill_rest() {
    seen_->freeze();
    PartitionedRows spilled(resources_, depth_);
    uint64_t count = 0;
    while (const std::optional<Batch> batch = input_->next()) {
      Batch rows = unseen_rows(*batch);
      if (rows.rows == 0) continue;
      Buffer<uint64_t> numbers(rows.rows);
      std::iota(numbers.begin(), numbers.end(), std::exchange(count, count + rows.rows));
      by_number_.keys = {{.column = rows.columns.size()}};
      rows.columns.emplace_back(std::move(numbers));
      spilled.add(rows, columns_at(rows, step_.columns), 0);
    }
    spilled.flush();
    seen_.reset();
    Source distinct_rows = for_each_partition([&](size_t partition) {
      return std::make_unique<Distinct>(spilled.read(partition), schema_, step_, resources_, depth_ + 1);
    });
    input_ =
        std::make_unique<OrderedReader>(sort(std::move(distinct_rows), by_number_, nullptr, resources_), resources_);
  }

  step::Sort by_number_{.keys = {step::SortKey()}};
  std::unique_ptr<OrderedReader> input_;
  const Schema& schema_;
  const step::Distinct& step_;
  Resources resources_;
  size_t depth_;
  MemoryBudget budget_;

  /// Null once the input is the rest, from disk.
  std::unique_ptr<RowNumbering> seen_;
};

}  // namespace

Source distinct(Source input, const Schema& schema, const step::Distinct& step, const Resources& resources) {
  return std::make_unique<Distinct>(std::move(input), schema, step, resources, 0);
}

}  // namespace stoa
