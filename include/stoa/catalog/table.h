#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stoa/catalog/engine_arguments.h"
#include "stoa/catalog/table_settings.h"
#include "stoa/sql/statement.h"
#include "stoa/storage/layout.h"

namespace stoa {

class LatestRows;
struct MaterializedView;

using DefaultKind = sql::ColumnDefinition::DefaultKind;

struct TableColumn {
  std::string name;
  Type type;
  DefaultKind default_kind = DefaultKind::none;

  /// Null if there is none. It names other columns of the table, never in a cycle, and holds no subquery or
  /// parameter. Its value is still to be converted to `type`.
  sql::ExprPtr default_expr;
  std::vector<sql::NamedCall> codecs;
  std::string comment;
  sql::ExprPtr ttl;

  /// The column's place in the table's PartLayout. ALIAS and EPHEMERAL columns have none.
  std::optional<size_t> stored_at;

  /// The engine adds it, and it is in no definition.
  bool is_virtual = false;

  /// Whether `SELECT *` and an INSERT without a list of columns include it.
  [[nodiscard]] bool is_ordinary() const {
    return default_kind == DefaultKind::none || default_kind == DefaultKind::default_;
  }
};

/// What stands for each name in a table's parts, so that renaming and dropping touch none of them.
struct StoredIds {
  std::map<std::string, uint32_t> columns;

  /// The highest that was ever given.
  uint32_t last = 0;
};

/// One TTL, of a column or of whole rows.
struct Expiry {
  /// In a type wide enough for any date.
  sql::ExprPtr time;
  std::string column;

  // As in sql::TtlRule.
  sql::ExprPtr where;
  sql::ExprList group_by;
  std::vector<sql::Assignment> assignments;
};

/// What follows from a CREATE DICTIONARY. The table's columns are the keys, the two ends of any range, and the rest.
struct DictionaryDefinition {
  sql::CreateDictionary create;

  /// Gives the columns, by name or else by position.
  sql::QueryPtr source;

  /// Absent if the source is a query.
  std::optional<sql::TableName> source_table;

  /// As system.dictionaries names the layout.
  std::string type;

  /// Whether each statement reads the source anew.
  bool is_direct = false;
  bool last_duplicate_wins = false;
  bool latest_range_wins = false;
};

/// The definition of a table, a view or a dictionary, checked and bound. Immutable once shared. It does not know its
/// name, which belongs to the catalog.
struct Table {
  /// Names the table in the store. Never reused. 0 for a view or a dictionary.
  uint64_t id = 0;
  std::vector<TableColumn> columns;

  /// The engine, the keys as they were written, and the settings.
  sql::StorageDefinition storage;
  std::string comment;

  /// The zone in which the keys and the columns' expressions are bound.
  const TimeZone* zone = nullptr;

  /// Null for a view or a dictionary.
  std::shared_ptr<const PartLayout> layout;

  /// The same with the virtual columns.
  std::shared_ptr<const PartLayout> scan_layout;
  StoredIds ids;
  TableSettings settings;
  std::vector<sql::IndexDefinition> indexes;
  std::vector<sql::ProjectionDefinition> projections;
  std::vector<sql::ConstraintDefinition> constraints;
  std::vector<Expiry> expiry;

  // Each is set for its kind of engine. A table with one of the last two has a layout, but keeps no rows.
  std::optional<ReplicaName> replica;
  std::optional<DistributedTarget> distributed;
  std::optional<KafkaSource> kafka;

  /// Null unless it is a ReplacingMergeTree.
  std::shared_ptr<LatestRows> latest_rows;

  /// Whether it is in a session's own catalog.
  bool temporary = false;

  /// The query of a plain view, or null. A parameterized view has no columns.
  sql::QueryPtr view;
  std::shared_ptr<const DictionaryDefinition> dictionary;

  /// Set for a materialized view. One without TO is a stored table as well.
  std::shared_ptr<const MaterializedView> materialized;

  /// The database of the names that a view or a dictionary gives without one.
  std::string home_database;

  /// The user whose rights the query of a view or a dictionary has. Without one, a plain view has its reader's, and the
  /// others have all.
  std::string definer;

  [[nodiscard]] sql::ObjectKind kind() const {
    if (dictionary) return sql::ObjectKind::dictionary;
    return view || materialized ? sql::ObjectKind::view : sql::ObjectKind::table;
  }

  /// For a materialized view that holds its rows, the engine that keeps them.
  [[nodiscard]] const std::string& engine() const { return storage.engine->name; }

  /// As system.tables has it.
  [[nodiscard]] std::string shown_engine() const { return materialized ? "MaterializedView" : engine(); }

  /// Null if there is none.
  [[nodiscard]] const TableColumn* find_column(std::string_view name) const {
    for (const TableColumn& column : columns) {
      if (column.name == name) return &column;
    }
    return nullptr;
  }

  /// Throws if there is none.
  [[nodiscard]] const TableColumn& stored_column(const std::string& name) const;

  /// Whether the sorting key, the partition key or the engine uses it.
  [[nodiscard]] bool is_key_column(const TableColumn& column) const;

  /// Sets all that follows from it too.
  void set_layout(PartLayout stored);

  /// What defines a stored table, but for its name.
  [[nodiscard]] sql::CreateTable definition() const;

  /// The statement that creates such a table under `name`, as SHOW CREATE TABLE gives it.
  [[nodiscard]] sql::Statement create_statement(const sql::TableName& name) const;
};

using TablePtr = std::shared_ptr<const Table>;

}  // namespace stoa
