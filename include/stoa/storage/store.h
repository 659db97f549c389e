#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stoa/base/file_system.h"
#include "stoa/storage/commit_log.h"
#include "stoa/storage/snapshot.h"

namespace stoa {

class PartFolder;
struct Record;

/// A part of up to this size is cheaper to put in the log than in a file of its own.
inline constexpr size_t small_part_bytes = 256 << 10;

struct PartitionKey {
  TableId table = 0;
  std::string partition;

  auto operator<=>(const PartitionKey&) const = default;
};

struct NewPart {
  TableId table = 0;
  PartitionName partition;
  WrittenPart written;
};

/// The changes of one commit, which are made in the order of these members.
struct Edit {
  /// A null entry removes the key.
  std::vector<std::pair<EntryKey, EntryPtr>> entries;
  std::vector<TableId> truncated;
  std::vector<PartitionKey> dropped;
  std::vector<NewPart> inserted;
};

struct StoreOptions {
  /// Made if missing. Without it nothing outlives the store, and large parts go to a temporary folder.
  std::optional<std::string> folder;
  FileSystem* files = &posix_file_system();

  /// Makes an entry again from its bytes.
  std::function<EntryPtr(std::string_view bytes)> decode_entry;

  /// A checkpoint replaces the log once that is larger than this and than the last checkpoint.
  uint64_t checkpoint_bytes = 8 << 20;
};

/// The catalog and the parts of all tables, changed by atomic and durable commits to one log.
///
/// A commit is checked against all that came before it, durable or not, but readers see it only once it is durable.
/// The store has no thread: a commit that finds the log too long writes the checkpoint. Thread-safe.
class Store {
 public:
  /// Is told, after a commit, of a partition that gained parts or, with `lost`, only lost some.
  using Listener = std::function<void(const PartitionKey& partition, bool lost)>;

  /// Locks the folder, recovers what it holds, and deletes the files of parts that no commit took.
  explicit Store(StoreOptions options);
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  /// Requires: no commit is running.
  void set_listener(Listener listener) { listener_ = std::move(listener); }

  /// Takes constant time, and never waits for the disk.
  [[nodiscard]] SnapshotPtr snapshot() const;

  [[nodiscard]] TableId new_table_id() { return ++last_table_; }

  /// Keeps the part that `encode` writes: in memory if it takes no more than `memory_limit` bytes and there is room,
  /// else in a synced file.
  [[nodiscard]] WrittenPart write(Effort effort, size_t memory_limit, const std::function<PartSize(ByteSink&)>& encode);

  /// Makes all of `edit` or none of it. Throws unknown_table if it inserts into a table that is gone.
  void commit(const Edit& edit);

  /// Puts `merged`, which has the same rows, or else nothing in the place of `parts`, which are neighbours in one
  /// partition and oldest first. Returns false, with nothing changed, if one of them is gone. A merge within memory
  /// needs no record, as the log holds its rows already.
  [[nodiscard]] bool try_replace(TableId table, std::span<const StoredPartPtr> parts,
                                 const std::optional<WrittenPart>& merged);

  /// The room for new parts on the disk.
  [[nodiscard]] uint64_t free_bytes() const;

 private:
  enum class Logging : uint8_t { needed, needless };

  void recover();
  /// `prepare` sees the state after all earlier commits, and returns nothing to give up.
  bool transact(const std::function<std::optional<Record>(const Snapshot&)>& prepare, Logging logging);
  void publish(SnapshotPtr state);
  void checkpoint_if_due();
  uint64_t write_checkpoint();

  const StoreOptions options_;
  std::unique_ptr<FolderLock> lock_;
  std::shared_ptr<PartFolder> parts_;
  std::unique_ptr<CommitLog> log_;  ///< Null without a folder.
  Listener listener_;
  std::atomic<TableId> last_table_ = 0;

  std::mutex commit_mutex_;  ///< Orders commits, and guards the next two.
  SnapshotPtr latest_;
  CommitLog::Ticket last_ticket_ = 0;

  mutable std::mutex durable_mutex_;
  SnapshotPtr durable_;

  std::mutex checkpoint_mutex_;  ///< Guards the next.
  uint64_t checkpoint_at_bytes_;
};

}  // namespace stoa
