#pragma once

#include <deque>
#include <functional>
#include <span>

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

  void add(std::span<const Vector> keys, size_t rows, std::span<const AggregateInput> inputs);

  /// Merges in the states of `count` rows that have this layout, but whose keys are `keys` here.
  void add_groups(std::span<const Vector> keys, uint64_t* rows, size_t count);

  /// In the table and set aside.
  [[nodiscard]] size_t row_count() const { return table_.size() + rows_aside_; }

  /// Whether the table has all groups, each once, in order of arrival.
  [[nodiscard]] bool is_whole() const { return rows_aside_ == 0; }
  [[nodiscard]] GroupTable& table() { return table_; }

  /// Empties the table.
  void set_aside();

  /// Sets all rows aside, in the partitions that `partitions_of` gives for them.
  void repartition(const std::function<Buffer<uint32_t>(GroupRows&)>& partitions_of);

  /// Visits the rows set aside for `partition`, some neighbours at a time.
  void for_each_slice(size_t partition, const std::function<void(uint64_t* rows, size_t count)>& visit);

  /// Merges the rows set aside for `partition`, once. Several threads may do so for different partitions.
  void merge_into(GroupTable& into, size_t partition);

 private:
  /// The rows that were set aside together, ordered by partition.
  struct Chunk {
    GroupRows rows;
    PartitionStarts starts;
  };

  void find_groups(std::span<const Vector> keys, std::span<uint32_t> groups);
  void add_runs(std::span<const Vector> keys, const Selection& run_starts, std::span<const AggregateInput> inputs);
  [[nodiscard]] size_t largest_table() const;
  void make_room();
  void merge_aside();
  void add_chunk(GroupRows& rows, std::span<uint32_t> partitions);

  const GroupLayout& layout_;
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
