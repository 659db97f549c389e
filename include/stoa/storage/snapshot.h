#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stoa/encoding/effort.h"
#include "stoa/storage/insert_history.h"
#include "stoa/storage/layout.h"
#include "stoa/storage/part.h"
#include "stoa/storage/persistent_map.h"

namespace stoa {

class PartData;

/// Counts from 1 and is never reused.
using TableId = uint64_t;
using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

[[nodiscard]] WallTime wall_time_now();

struct PartitionName {
  /// Tells the partitions of a table apart, such as "all" or "202501".
  std::string id;

  /// The key's value, as system.parts shows it.
  std::string label;
};

/// An encoded part that need not belong to a table yet. If no commit takes it, it goes with its last copy.
struct WrittenPart {
  PartSize size;
  Effort effort = Effort::light;
  std::shared_ptr<PartData> data;
  RowMask deleted;

  /// Names these bytes on all replicas of a table, and with a row's number names the row. 0 if no replica knows them.
  uint64_t shared_id = 0;

  /// Otherwise it has a file.
  [[nodiscard]] bool in_memory() const;

  /// For reading it before it has its place.
  [[nodiscard]] PartPtr open() const;

  /// As they are now, unverified.
  [[nodiscard]] PartBytes bytes() const;

  /// Reads all of it anew, and throws an error that calls it `name` if it is missing or damaged.
  void verify(const std::string& name) const;
};

/// A part in its place. Each part that is inserted into a table takes the table's next number, and a merge gives
/// its result all the numbers from its first input's to its last input's.
struct StoredPart : WrittenPart {
  PartitionName partition;
  uint64_t first_number = 0;
  uint64_t last_number = 0;

  /// How many times its most rewritten rows have been merged.
  uint32_t level = 0;
  WallTime written_at;

  /// When the oldest of its rows was inserted.
  WallTime oldest_insert_at;
  PartPtr part;

  /// All but `data` and `part`.
  void encode_facts(ByteWriter& out) const;
  [[nodiscard]] static StoredPart decode_facts(ByteReader& in);
};

/// "partition_first_last_level".
[[nodiscard]] std::string part_name(const PartitionName& partition, uint64_t first, uint64_t last, uint32_t level);

using StoredPartPtr = std::shared_ptr<const StoredPart>;

/// Names the part and makes it ready to be read.
[[nodiscard]] StoredPartPtr place_part(StoredPart part);

/// `part` with other bytes, in the same place.
[[nodiscard]] StoredPartPtr with_contents(const StoredPart& part, const WrittenPart& written);

/// `part` with `rows` deleted too.
[[nodiscard]] StoredPartPtr with_deletions(const StoredPart& part, const RowMask& rows);

/// The parts of one partition, by their first numbers.
using PartitionParts = PersistentMap<uint64_t, StoredPartPtr>;

[[nodiscard]] std::vector<StoredPartPtr> oldest_first(const PartitionParts& parts);

/// A change to a table that is durable, but that the replicas have yet to agree on. No query sees its parts.
struct Parcel {
  /// The replicated table whose log decides on it: as a rule, the table that holds it.
  TableId decider = 0;
  std::string description;
  std::vector<StoredPartPtr> parts;
};

using ParcelPtr = std::shared_ptr<const Parcel>;

struct TableParts {
  std::shared_ptr<const PartLayout> layout;

  /// By their ids. None is empty.
  PersistentMap<std::string, PartitionParts> partitions;
  uint64_t last_number = 0;

  /// Those that DETACH has set aside, by their names.
  PersistentMap<std::string, StoredPartPtr> detached;

  InsertHistory inserts;

  /// Small facts that change in one commit with the rows, such as how far a topic has been read.
  PersistentMap<std::string, std::string> notes;
  PersistentMap<std::string, ParcelPtr> parcels;

  /// How many entries of the catalog name the table.
  uint32_t entries = 0;

  /// Partition after partition, each with its oldest first.
  [[nodiscard]] std::vector<StoredPartPtr> all() const;

  /// With those that are detached or in parcels.
  [[nodiscard]] std::vector<StoredPartPtr> all_kept() const;
};

/// Names a database, or with a `name` something in it.
struct EntryKey {
  std::string database;
  std::string name;

  auto operator<=>(const EntryKey&) const = default;
};

/// What the catalog keeps under a key. The store saves `bytes` without looking into them, and keeps a table's parts
/// for as long as some entry names the table. The catalog derives from this to hold what the bytes mean.
struct CatalogEntry {
  virtual ~CatalogEntry() = default;

  std::string bytes;

  /// 0 and null if it has no parts.
  TableId table = 0;
  std::shared_ptr<const PartLayout> layout;

  /// Set for a materialized view: the table whose inserts it follows, or an empty key if it follows none.
  std::optional<EntryKey> follows;
};

using EntryPtr = std::shared_ptr<const CatalogEntry>;

/// The catalog and the parts of all tables, as some commit left them. It keeps the files of those parts.
struct Snapshot {
  /// Rises with each change, while the store is open.
  uint64_t version = 0;
  TableId last_table = 0;
  PersistentMap<EntryKey, EntryPtr> entries;
  PersistentMap<TableId, TableParts> tables;

  /// The entries that follow each name, so that an insert finds its views without a search.
  PersistentMap<EntryKey, std::vector<EntryKey>> followers;

  /// Rises when the entry of a materialized view comes, changes or goes.
  uint64_t views_version = 0;

  /// Empty if there is none.
  [[nodiscard]] std::string note(TableId table, const std::string& key) const;

  /// Null if the table is gone or has no rows in that partition.
  [[nodiscard]] const PartitionParts* find_partition(TableId table, const std::string& partition) const;

  /// The table's part that has the bytes of `part`, though more of its rows may be deleted by now; null if none has.
  [[nodiscard]] StoredPartPtr find_current(TableId table, const StoredPart& part) const;

  /// Whether all of `parts` are among the table's, exactly as they are.
  [[nodiscard]] bool holds(TableId table, std::span<const StoredPartPtr> parts) const;
};

using SnapshotPtr = std::shared_ptr<const Snapshot>;

}  // namespace stoa
