#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "execution/waves.h"
#include "stoa/base/file_system.h"
#include "stoa/base/server_memory.h"

// Rows that wait on disk because they outgrow the memory limit.
namespace stoa {

/// Whether an operator that holds `bytes` is to spill before its budget is spent, as other statements have since taken
/// the server's memory. It needs about as much again to finish in memory.
[[nodiscard]] inline bool is_crowded_out(size_t bytes) {
  return bytes > 2 * light_statement_bytes && 3 * bytes / 2 > server_memory_room();
}

/// An operator's share of the memory that its query has left when the operator starts.
class MemoryBudget {
 public:
  MemoryBudget(const MemoryAccount& account, double share)
      : account_(account),
        bytes_(static_cast<size_t>(static_cast<double>(account.room()) * share)),
        floor_(account.room() - bytes_) {}

  [[nodiscard]] size_t bytes() const { return bytes_; }

  /// Whether the query has since grown by that much.
  [[nodiscard]] bool is_spent() const { return account_.room() < floor_ || is_crowded_out(account_.used()); }

 private:
  const MemoryAccount& account_;
  size_t bytes_;
  size_t floor_;
};

/// Batches in a scratch file. Thread-safe.
class SpillFile {
 public:
  struct Entry {
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  explicit SpillFile(const Resources& resources) : file_(resources.spill.create_file()) {}

  [[nodiscard]] Entry write(const Batch& batch);
  [[nodiscard]] Batch read(Entry entry) const;

 private:
  std::unique_ptr<ScratchFile> file_;
};

inline constexpr size_t spill_partitions = 256;

/// What still outgrows the limit after being split this many times cannot be split.
inline constexpr size_t deepest_spill = 3;

/// The spill partition of each row of `keys`. Each `depth` splits rows another way.
[[nodiscard]] Buffer<uint32_t> spill_partitions_of(std::span<const Vector> keys, size_t rows, size_t depth);

/// Where each partition starts among rows that are ordered by partition, and where the last ends.
using PartitionStarts = std::array<uint32_t, spill_partitions + 1>;

struct PartitionOrder {
  /// Given the partition of each row.
  explicit PartitionOrder(std::span<const uint32_t> partitions);

  [[nodiscard]] std::span<const uint32_t> rows_of(size_t partition) const {
    return {rows.data() + starts[partition], rows.data() + starts[partition + 1]};
  }

  /// By partition, and within each as they were.
  Buffer<uint32_t> rows;
  PartitionStarts starts{};
};

/// Rows on disk, split so that those with equal keys can be read back together.
class PartitionedRows {
 public:
  PartitionedRows(const Resources& resources, size_t depth);

  /// Thread-safe for distinct workers.
  void add(Batch batch, std::span<const Vector> keys, size_t worker);

  /// Call it after the last add().
  void flush();

  /// Requires: this outlives the result.
  [[nodiscard]] Source read(size_t partition) const;

 private:
  struct alignas(64) Pending {
    std::vector<Batch> batches;
    Buffer<uint32_t> partitions;
    size_t bytes = 0;
  };

  void write(Pending& pending);

  SpillFile file_;
  size_t depth_;
  size_t pending_limit_;
  std::vector<Pending> pending_;
  std::mutex mutex_;
  std::array<std::vector<SpillFile::Entry>, spill_partitions> entries_;
};

/// The keys that a batch is split by.
using KeysOf = std::function<std::vector<Vector>(const Batch&)>;

/// All rows of an input: in memory and in order, or if `spilled` is set, on disk.
struct HeldRows {
  std::vector<Batch> batches;
  std::shared_ptr<PartitionedRows> spilled;
};

/// Reads all of `input`, and spills it if it takes more than `most_bytes`, at `row_bytes` extra for each row.
[[nodiscard]] HeldRows hold_or_spill(Source input, size_t most_bytes, size_t row_bytes, const KeysOf& keys_of,
                                     const Resources& resources, size_t depth);

/// The sources that `open` makes for each partition, one after another.
[[nodiscard]] Source for_each_partition(std::function<Source(size_t partition)> open);

}  // namespace stoa
