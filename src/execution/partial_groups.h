#pragma once

#include <array>
#include <span>
#include <vector>

#include "execution/group_table.h"
#include "execution/key_cache.h"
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
  explicit PartialGroups(const GroupLayout& layout) : layout_(layout), table_(layout) {}

  void add(std::span<const Vector> keys, size_t rows, std::span<const AggregateInput> inputs);

  /// In the table and set aside.
  [[nodiscard]] size_t row_count() const { return table_.size() + rows_aside_; }

  /// Whether the table has all groups, each once, in order of arrival.
  [[nodiscard]] bool is_whole() const { return rows_aside_ == 0; }
  [[nodiscard]] GroupTable& table() { return table_; }

  /// Empties the table.
  void set_aside();

  /// Merges the rows set aside for `partition`, once. Several threads may do so for different partitions.
  void merge_into(GroupTable& into, size_t partition);

 private:
  /// The rows that were set aside together, ordered by partition.
  struct Chunk {
    GroupRows rows;
    std::array<uint32_t, partition_count + 1> starts;
  };

  void find_groups(std::span<const Vector> keys, std::span<uint32_t> groups);
  void add_runs(std::span<const Vector> keys, const Selection& run_starts, std::span<const AggregateInput> inputs);
  void make_room();
  void merge_aside();

  const GroupLayout& layout_;
  GroupTable table_;
  KeyCache cache_;

  size_t table_limit_ = 1 << 17;
  size_t lookups_ = 0;

  /// For how many more fills of the table every run of keys becomes a group, because lookups found too little.
  size_t unchecked_fills_ = 0;

  std::vector<Chunk> chunks_;
  size_t rows_aside_ = 0;
  size_t rows_after_merge_ = 0;
};

}  // namespace stoa
