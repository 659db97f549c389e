#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stoa/base/file_system.h"
#include "stoa/base/query_control.h"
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

  /// What it was written for. If the table has another layout by the time of the commit, the part is converted.
  std::shared_ptr<const PartLayout> layout;

  [[nodiscard]] bool is_outdated(const Snapshot& state) const;
};

struct PartOf {
  TableId table = 0;
  StoredPartPtr part;
};

/// Either may be null. They have the same place, and if they have the same bytes, more of them are deleted after.
struct ChangedPart {
  TableId table = 0;
  StoredPartPtr before;
  StoredPartPtr after;
};

/// An empty text removes the note.
struct NoteOf {
  TableId table = 0;
  std::string key;
  std::string text;
};

/// A null parcel removes the one with this id.
struct ParcelOf {
  TableId table = 0;
  std::string id;
  ParcelPtr parcel;
};

/// Says that a table's id, and the numbers of its parts up to one, were used. In a checkpoint the table may be gone.
struct UsedNumbers {
  TableId table = 0;
  uint64_t last_number = 0;
};

/// How an edit of replicated tables is to reach the other replicas.
struct Sharing {
  static constexpr uint64_t majority = UINT64_MAX;
  enum class Kind : uint8_t {
    write,
    merge,   ///< It gives way to a change.
    agreed,  ///< The replicas have it already, or it concerns this one alone.
  };
  Kind kind = Kind::write;

  /// How many replicas must have it, with this one, before it counts.
  uint64_t quorum = 0;

  /// Ends a wait. May be null.
  QueryControl* control = nullptr;

  /// If not empty, what the table of the edit's claim becomes, as Catalog::saved_bytes() gives it.
  std::string definition;
};

class Claim;

/// The changes of one commit, which are made in the order of these members.
struct Edit {
  /// A null entry removes the key.
  std::vector<std::pair<EntryKey, EntryPtr>> entries;

  /// They lose their histories of inserts too.
  std::vector<TableId> truncated;
  std::vector<PartitionKey> dropped;

  /// Requires a claim on those that were there before.
  std::vector<ChangedPart> changed;
  std::vector<PartOf> no_longer_detached;
  std::vector<PartOf> detached;
  std::vector<NewPart> inserted;

  /// An earlier insert may be made again into these.
  std::vector<PartitionKey> forgotten;
  std::vector<RememberedInsert> remembered;
  std::vector<UsedNumbers> used;
  std::vector<NoteOf> notes;
  std::vector<ParcelOf> parcels;
  Sharing sharing;

  /// If it holds inserts back, it lets those of this commit pass.
  const Claim* claim = nullptr;

  /// Whether the commit is called off, instead of waiting, if another claim holds its inserts back.
  bool yields = false;

  /// If set, sees the state after all earlier commits, while no other can be made, and may call this one off.
  std::function<bool(const Snapshot&)> is_still_wanted;

  /// Rising, and without those that only `entries` name.
  [[nodiscard]] std::vector<TableId> tables() const;

  /// What `state` would become.
  [[nodiscard]] Snapshot applied_to(Snapshot state) const;
};

/// The sole right, among the replicas of a table, to change its parts.
class Turn {
 public:
  virtual ~Turn() = default;

  /// Brings this replica up to date, and keeps any from writing to the table until the claim's next commit or the
  /// end of the turn.
  virtual void hold_writes() = 0;
};

/// Has the replicas of tables agree on their edits, so that all hold the same parts. Thread-safe.
class Replicator {
 public:
  virtual ~Replicator() = default;

  /// As Store::commit.
  virtual bool commit(Edit edit) = 0;

  /// Waits for it. `control` must outlive the result.
  [[nodiscard]] virtual std::unique_ptr<Turn> take_turn(TableId table, QueryControl& control) = 0;

  /// Whether another replica has the turn, as far as is known without asking.
  [[nodiscard]] virtual bool is_changed_elsewhere(TableId table) const = 0;

  /// Whether this is the replica to start merges.
  [[nodiscard]] virtual bool leads(TableId table) const = 0;

  /// Has the table's parts checked, and those that are damaged replaced.
  virtual void suspect(TableId table) = 0;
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

  /// Edits of replicated tables go to it from now on. Requires: nothing else uses the store yet.
  void set_replicator(Replicator& replicator) { replicator_ = &replicator; }

  /// Null unless the table has replicas to agree with.
  [[nodiscard]] Replicator* replicator_of(TableId table) const;

  /// Takes constant time, and never waits for the disk.
  [[nodiscard]] SnapshotPtr snapshot() const;

  [[nodiscard]] TableId new_table_id() { return ++last_table_; }

  /// Keeps the part that `encode` writes: in memory if it takes no more than `memory_limit` bytes and there is room,
  /// else in a synced file.
  [[nodiscard]] WrittenPart write(Effort effort, size_t memory_limit, const std::function<PartSize(ByteSink&)>& encode);

  /// Makes all of `edit` or none of it. Returns false if it was called off.
  /// Throws unknown_table if it changes a table that is gone.
  bool commit(Edit edit);

  /// Puts `merged`, which stands for the same rows and has `layout`, or else nothing in the place of `parts`, which are
  /// neighbours in one partition and oldest first. Returns false, with nothing changed, if one of them has changed or
  /// is claimed, or if the table has another layout. A merge within memory needs no record, as the log holds its rows.
  [[nodiscard]] bool try_replace(TableId table, std::span<const StoredPartPtr> parts,
                                 const std::optional<WrittenPart>& merged, const PartLayout* layout = nullptr);

  /// The parts of the table whose first number is up to this are claimed. 0 if none is.
  [[nodiscard]] uint64_t claimed_up_to(TableId table) const;

  /// Returns when the table has no claim on any replica, and says whether it had one.
  bool wait_unclaimed(TableId table, QueryControl& control);

  /// Converts the new parts whose tables have other layouts in `state`.
  void conform(std::vector<NewPart>& parts, const Snapshot& state);

  /// The room for new parts on the disk.
  [[nodiscard]] uint64_t free_bytes() const;

 private:
  friend class Claim;
  enum class Logging : uint8_t { needed, needless };

  struct Claimed {
    const Claim* owner = nullptr;
    uint64_t up_to = 0;
    bool holds_inserts = false;
  };

  void recover();
  bool wait_unclaimed_here(TableId table, QueryControl& control);
  /// Commits `record`, which was made for `latest_` under `lock`.
  void transact(const Record& record, Logging logging, std::unique_lock<std::mutex>& lock);
  void publish(SnapshotPtr state);
  void checkpoint_if_due();
  uint64_t write_checkpoint();

  const StoreOptions options_;
  std::unique_ptr<FolderLock> lock_;
  std::shared_ptr<PartFolder> parts_;
  std::unique_ptr<CommitLog> log_;  ///< Null without a folder.
  Listener listener_;
  Replicator* replicator_ = nullptr;
  std::atomic<TableId> last_table_ = 0;

  mutable std::mutex commit_mutex_;  ///< Orders commits, and guards the next three.
  std::map<TableId, Claimed> claims_;
  SnapshotPtr latest_;
  CommitLog::Ticket last_ticket_ = 0;
  std::condition_variable claim_ended_;

  mutable std::mutex durable_mutex_;
  SnapshotPtr durable_;

  std::mutex checkpoint_mutex_;  ///< Guards the next.
  uint64_t checkpoint_at_bytes_;
};

/// The sole right to change the parts that a table has now. Queries and inserts go on, and so do merges of newer parts.
class Claim {
 public:
  /// Waits for its turn. Sets `numbers` numbers aside for parts that are to be older than any later insert's.
  Claim(Store& store, TableId table, uint64_t numbers, QueryControl& control);
  ~Claim();
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  /// It is durable, and has exactly the claimed parts of the table.
  [[nodiscard]] const SnapshotPtr& snapshot() const { return snapshot_; }

  /// Null unless the table has replicas to agree with.
  [[nodiscard]] Turn* turn() const { return turn_.get(); }
  [[nodiscard]] TableId table() const { return table_; }

  /// The next of the numbers that were set aside.
  [[nodiscard]] uint64_t take_number() { return next_number_++; }

  /// Claims the parts that have come since too, and returns them. With `hold_inserts` none comes after them: commits
  /// of inserts into the table wait for the claim to end.
  std::vector<StoredPartPtr> extend(bool hold_inserts);

 private:
  void take_snapshot(std::unique_lock<std::mutex>& lock);
  void release();

  Store& store_;
  TableId table_;
  std::unique_ptr<Turn> turn_;
  uint64_t next_number_ = 0;
  SnapshotPtr snapshot_;
};

}  // namespace stoa
