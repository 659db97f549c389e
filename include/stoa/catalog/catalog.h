#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stoa/catalog/table_definition.h"
#include "stoa/storage/store.h"

namespace stoa {

inline constexpr std::string_view default_database = "default";

inline constexpr std::string_view system_database = "system";

/// Always there. Their tables are the engine's, and none can be added.
inline constexpr std::array<std::string_view, 3> built_in_databases{system_database, "information_schema",
                                                                    "INFORMATION_SCHEMA"};

[[nodiscard]] bool is_built_in(std::string_view database);

/// "database.table", quoted as need be.
[[nodiscard]] std::string full_name(const EntryKey& name);

struct Database {
  std::string name;
  std::string comment;
};

struct NamedTable {
  EntryKey name;
  TablePtr table;
};

/// The databases and tables of one snapshot. Thread-safe.
class CatalogView {
 public:
  explicit CatalogView(SnapshotPtr snapshot) : snapshot_(std::move(snapshot)) {}

  [[nodiscard]] const Snapshot& snapshot() const { return *snapshot_; }

  [[nodiscard]] bool has_database(const std::string& name) const;

  /// Null if there is none.
  [[nodiscard]] TablePtr find_table(const EntryKey& name) const;

  // These throw unknown_database or unknown_table, with the nearest name.
  [[nodiscard]] Database database(const std::string& name) const;
  [[nodiscard]] TablePtr table(const EntryKey& name) const;

  // In the order of their names.
  [[nodiscard]] std::vector<Database> databases() const;
  [[nodiscard]] std::vector<NamedTable> tables() const;

  /// Its table is null if there is none.
  [[nodiscard]] NamedTable find_by_id(TableId id) const;

  /// Those that hold rows.
  [[nodiscard]] std::vector<NamedTable> stored_tables() const;

  /// The materialized views that inserts into `name` feed. Does not search the catalog.
  [[nodiscard]] std::vector<NamedTable> followers(const EntryKey& name) const;

  /// The users and their rights, as the text that Catalog::add() was last given.
  [[nodiscard]] std::string_view access() const;

  /// Requires: the table is one of this view's, and has a layout.
  [[nodiscard]] const TableParts& parts(const Table& table) const { return *snapshot_->tables.find(table.id); }

 private:
  SnapshotPtr snapshot_;
};

/// The databases and tables, kept as entries of a store that it owns. Each change is one commit, and changes take
/// turns. Thread-safe.
class Catalog {
 public:
  /// Opens its store with these options, and its own `decode_entry`.
  Catalog(StoreOptions options, ExpressionBinder bind);

  [[nodiscard]] Store& store() { return store_; }
  [[nodiscard]] CatalogView view() const { return CatalogView(store_.snapshot()); }

  /// A new table with an id and the server's zone, exactly as a restart would find it. Parts may be written for it
  /// before it is created.
  [[nodiscard]] TablePtr define(const sql::CreateTable& create);

  /// What `table` is to become, as `define` gives it.
  [[nodiscard]] TablePtr redefine(const Table& table, const sql::CreateTable& create, const StoredIds& ids) const;

  /// Puts `after` in the place of `before`, whatever that is called by now, in one commit with `edit`. Returns false if
  /// that was called off.
  bool alter_table(const TablePtr& before, const TablePtr& after, Edit edit);

  /// `table` with the columns, keys and settings that another replica of it has as `saved`.
  [[nodiscard]] TablePtr redefine_as(const Table& table, std::string_view saved) const;

  /// `table` as a restart would find it, so that no definition is kept that cannot be read back.
  [[nodiscard]] TablePtr as_saved(Table table) const;

  /// The bytes that the store keeps for `table`, and the table that such bytes stand for, with the id that it had.
  [[nodiscard]] static std::string saved_bytes(const TablePtr& table);
  [[nodiscard]] TablePtr from_saved(std::string_view bytes) const;

  /// Whether a CREATE has anything to do. Throws if it cannot be done.
  [[nodiscard]] static bool should_create(const CatalogView& view, const EntryKey& name, sql::CreateMode mode);

  /// The table appears in one commit with `edit`. Returns false if that was called off.
  bool create_table(const EntryKey& name, const TablePtr& table, sql::CreateMode mode, Edit edit = {});
  void create_database(const Database& database, bool if_not_exists);

  /// What comes into being in one commit.
  struct Additions {
    /// Those that are there stay as they are.
    std::vector<Database> databases;
    std::vector<NamedTable> tables;
    std::optional<std::string> access;
    Edit edit;
  };

  /// Returns false if the edit was called off.
  bool add(Additions additions);

  struct DropConditions {
    bool if_exists = false;
    bool if_empty = false;
  };

  void drop_tables(std::span<const EntryKey> names, DropConditions conditions);
  void drop_database(const std::string& name, DropConditions conditions);

  /// A detached table keeps its name and rows, but nothing finds it. With `if_needed`, it may be as wanted already.
  void set_detached(const EntryKey& name, bool detached, bool if_needed);

  struct Move {
    EntryKey from;
    EntryKey to;
    bool if_exists = false;
  };

  // Each of these makes its moves in order, and all of them or none.
  void rename_tables(std::span<const Move> moves);
  void exchange_tables(std::span<const Move> moves);
  void rename_databases(std::span<const Move> moves);

 private:
  class Change;

  const ExpressionBinder bind_;
  Store store_;
  std::mutex change_mutex_;
};

}  // namespace stoa
