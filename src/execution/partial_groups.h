#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>

#include "execution/dense_groups.h"
#include "execution/group_table.h"
#include "execution/key_cache.h"
#include "execution/spill.h"
#include "stoa/columns/selection.h"

namespace stoa {

/// Groups are split this many ways by their hash, so that each share can be finished alone, in cache.
inline constexpr size_t partition_count = 256;

/// The arguments of one of a layout's functions, for the rows of a batch.
struct AggregateInput {
  size_t function = 0;
  std::span<const Vector> arguments;
};

/// What one worker has aggregated. Its table stays small: when that is full its rows are set aside by partition,
/// so a key may have many rows until they are merged.
class alignas(64) PartialGroups {
 public:
  /// Rows set aside are merged with each other only once they take `idle_bytes`.
  PartialGroups(const GroupLayout& layout, size_t idle_bytes);

  /// Has it keep its groups in an array, for as long as their one key stays below `most_keys`. Requires: it has none.
  void start_dense(size_t most_keys, size_t likely_keys);

  void add(std::span<const Vector> keys, size_t rows, std::span<const AggregateInput> inputs);

  /// Merges in the states of `count` rows that have this layout, but whose keys are `keys` here.
  void add_groups(std::span<const Vector> keys, uint64_t* rows, size_t count);

  /// In the table or the array, and set aside.
  [[nodiscard]] size_t row_count() const {
    return dense_ ? dense_->end() - dense_->begin() : table_.size() + rows_aside_;
  }
  /// Null unless all its groups are there.
  [[nodiscard]] DenseGroups* dense() { return dense_ ? &*dense_ : nullptr; }

  /// Whether the table has all groups, each once, in order of arrival.
  [[nodiscard]] bool is_whole() const { return rows_aside_ == 0 && !dense_; }
  [[nodiscard]] GroupTable& table() { return table_; }

  /// Empties the table.
  void set_aside();

  /// Sets all rows aside, in the partitions that `partitions_of` gives for them.
  void repartition(const std::function<Buffer<uint32_t>(GroupRows&)>& partitions_of);

  /// Visits the rows set aside for `partition`, some neighbours at a time. They stay its own.
  void for_each_slice(size_t partition, const std::function<void(uint64_t* rows, size_t count)>& visit);

  /// Moves the rows set aside for `partition` to `into`. Several threads may do so for different partitions.
  void merge_into(GroupTable& into, size_t partition);

 private:
  /// The rows that were set aside together, ordered by partition.
  struct Chunk {
    Chunk(GroupRows ordered, const PartitionStarts& partitions) : rows(std::move(ordered)), starts(partitions) {}
    Chunk(const Chunk&) = delete;
    Chunk& operator=(const Chunk&) = delete;
    ~Chunk();

    [[nodiscard]] size_t size_of(size_t partition) const { return starts[partition + 1] - starts[partition]; }

    GroupRows rows;
    PartitionStarts starts;
    /// The partitions whose states have another owner by now.
    std::array<bool, partition_count> is_moved{};
  };

  [[nodiscard]] GroupRows& current_rows() { return dense_ ? dense_->rows() : table_.rows(); }
  void leave_dense();
  void for_each_chunk(size_t partition, const std::function<void(Chunk&)>& visit);

  void find_groups(std::span<const Vector> keys, std::span<uint32_t> groups);
  void add_runs(std::span<const Vector> keys, const Selection& run_starts, std::span<const AggregateInput> inputs);
  [[nodiscard]] size_t largest_table() const;
  void make_room();
  void merge_aside();
  void add_chunk(GroupRows& rows, std::span<const uint32_t> partitions);

  const GroupLayout& layout_;
  std::optional<DenseGroups> dense_;
  GroupTable table_;
  KeyCache cache_;

  size_t idle_bytes_;
  size_t table_limit_;
  size_t lookups_ = 0;

  /// For how many more fills of the table every run of keys becomes a group, because lookups found too little.
  size_t unchecked_fills_ = 0;

  std::deque<Chunk> chunks_;
  size_t rows_aside_ = 0;
  size_t rows_after_merge_ = 0;
};

}  // namespace stoa
