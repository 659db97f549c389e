#pragma once

#include <mutex>
#include <optional>

#include "execution/spill.h"

namespace stoa {

/// The rows of `batch` that sorting puts at the places from `begin` up to `end`.
[[nodiscard]] Buffer<uint32_t> sorted_rows(const Batch& batch, std::span<const step::SortKey> keys, size_t begin,
                                           size_t end, const Workers& workers = {});

/// Sorted runs of rows on disk; as a source, all their rows in order. The runs are cut into blocks, which are read
/// back in the order of their first rows: whatever sorts before the first row of the next block is then final.
class SortedRuns final : public BatchSource {
 public:
  /// A run will take about `run_bytes` of memory to sort.
  SortedRuns(std::span<const step::SortKey> keys, const Resources& resources, size_t run_bytes)
      : keys_(keys), resources_(resources), run_bytes_(run_bytes) {}

  /// Sorts `batches` and writes the first `most_rows` as a run. Thread-safe, until next() is called.
  void add(std::vector<Batch> batches, size_t most_rows);
  [[nodiscard]] bool empty() const { return blocks_.empty(); }

  Morsel next() override;

 private:
  void merge_more();

  std::span<const step::SortKey> keys_;
  Resources resources_;
  size_t run_bytes_;

  std::mutex mutex_;
  std::optional<SpillFile> file_;
  std::vector<SpillFile::Entry> blocks_;
  std::vector<Batch> first_rows_;

  Buffer<uint32_t> block_order_;
  size_t blocks_read_ = 0;

  /// The rows read so far and not yet given, sorted. The first `final_rows_` are ready to go.
  Batch merged_;
  size_t final_rows_ = 0;
  size_t given_rows_ = 0;
};

}  // namespace stoa
