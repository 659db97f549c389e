#include "execution/window.h"

#include "execution/batches.h"
#include "execution/operators.h"
#include "execution/spill.h"

namespace stoa {
namespace {

/// Up to this many rows are sorted as a whole.
constexpr size_t small_input = 1 << 17;
constexpr size_t bucket_count = spill_partitions;

/// Of the memory that is left, what the input may take before it goes to disk.
constexpr double window_memory_share = 0.25;

/// The rows that are dealt out to the buckets at a time.
constexpr size_t chunk_rows = 1 << 17;

Batch sorted(const Batch& rows, const step::Window& step, const Workers& workers) {
  std::vector<SortColumn> keys;
  for (const size_t column : step.partition) keys.push_back({.values = rows.columns[column]});
  for (const step::SortKey& key : step.order) keys.push_back({.values = rows.columns[key.column], .order = key.order});
  return keys.empty() ? rows : rows.take(sort_rows(keys, rows.rows, workers));
}

/// A batch for each bucket, which keeps the order of its rows.
std::vector<Batch> deal_out(const Batch& rows, std::span<const size_t> keys) {
  // No depth of spilling splits rows this way.
  const PartitionOrder order(spill_partitions_of(columns_at(rows, keys), rows.rows, deepest_spill));
  std::vector<Batch> buckets;
  buckets.reserve(bucket_count);
  for (size_t i = 0; i < bucket_count; ++i) buckets.push_back(rows.take(order.rows_of(i)));
  return buckets;
}

/// Sorts and computes each bucket of partitions in a morsel of its own.
class Buckets final : public BatchSource {
 public:
  Buckets(std::vector<std::vector<Batch>> chunks, const Schema& schema, const step::Window& step,
          const Resources& resources)
      : chunks_(std::move(chunks)), schema_(schema), step_(step), control_(resources.control) {
    resources.workers.run(chunks_.size(), [&](size_t i, size_t /*worker*/) {
      control_.check();
      chunks_[i] = deal_out(Batch::concat(chunks_[i]), step.partition);
    });
  }

  Morsel next() override {
    if (next_bucket_ == bucket_count) return {};
    return [this, bucket = next_bucket_++](const BatchConsumer& consume) {
      std::vector<Batch> pieces;
      for (std::vector<Batch>& chunk : chunks_) {
        if (chunk[bucket].rows > 0) pieces.push_back(std::move(chunk[bucket]));
      }
      if (pieces.empty()) return;
      Batch rows = sorted(Batch::concat(std::exchange(pieces, {})), step_, {});
      for (Batch& piece : in_pieces(add_window_columns(std::move(rows), schema_, step_, control_))) {
        consume(std::move(piece));
      }
    };
  }

  [[nodiscard]] bool is_streaming() const override { return false; }

 private:
  /// For each chunk of the input, a batch for each bucket.
  std::vector<std::vector<Batch>> chunks_;
  const Schema& schema_;
  const step::Window& step_;
  QueryControl& control_;
  size_t next_bucket_ = 0;
};

std::vector<std::vector<Batch>> in_chunks(std::vector<Batch> batches) {
  std::vector<std::vector<Batch>> chunks;
  size_t rows = chunk_rows;
  for (Batch& batch : batches) {
    if (rows >= chunk_rows) {
      chunks.emplace_back();
      rows = 0;
    }
    rows += batch.rows;
    chunks.back().push_back(std::move(batch));
  }
  return chunks;
}

Source window_at_depth(Source input, const Schema& schema, const step::Window& step, const Resources& resources,
                       size_t depth) {
  const bool can_split = !step.partition.empty() && depth < deepest_spill;
  const size_t budget = can_split ? MemoryBudget(resources.control.memory, window_memory_share).bytes() : SIZE_MAX;
  auto [batches, spilled] = hold_or_spill(
      std::move(input), budget, sizeof(uint64_t) * step.functions.size(),
      [&](const Batch& batch) { return columns_at(batch, step.partition); }, resources, depth);
  if (spilled) {
    return for_each_partition([&schema, &step, resources, depth, rows = spilled](size_t partition) {
      return window_at_depth(rows->read(partition), schema, step, resources, depth + 1);
    });
  }
  size_t rows = 0;
  for (const Batch& batch : batches) rows += batch.rows;
  if (rows == 0) return source_of({});
  if (rows > small_input && !step.partition.empty()) {
    return std::make_unique<Buckets>(in_chunks(std::move(batches)), schema, step, resources);
  }
  Batch all = sorted(Batch::concat(std::exchange(batches, {})), step, resources.workers);
  return source_of(in_pieces(add_window_columns(std::move(all), schema, step, resources.control)));
}

}  // namespace

Source window(Source input, const Schema& schema, const step::Window& step, const Resources& resources) {
  return window_at_depth(std::move(input), schema, step, resources, 0);
}

}  // namespace stoa
