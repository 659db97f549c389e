#pragma once

#include "stoa/sql/query.h"

namespace stoa::sql {

/// A name with optional arguments: an engine, a codec or the type of an index.
struct NamedCall {
  std::string name;
  ExprList arguments;
  size_t offset = 0;
};

struct ColumnDefinition {
  enum class DefaultKind : uint8_t { none, default_, materialized, alias, ephemeral };
  std::string name;
  /// Canonical text such as "Array(Nullable(String))"; empty if it is to come from the default.
  /// The modifier NULL is already folded in as Nullable(...).
  std::string type;
  bool not_null = false;
  bool null = false;  ///< The modifier NULL, where there is no type to fold it into.
  DefaultKind default_kind = DefaultKind::none;
  ExprPtr default_expr;  ///< May be null for EPHEMERAL.
  std::string comment;
  std::vector<NamedCall> codecs;
  ExprPtr ttl;
  SettingList settings;
  size_t offset = 0;
};

struct IndexDefinition {
  std::string name;
  ExprPtr expr;
  NamedCall type;
  ExprPtr granularity;  ///< May be null.
  size_t offset = 0;
};

struct ProjectionDefinition {
  std::string name;
  QueryPtr query;
  size_t offset = 0;
};

struct ConstraintDefinition {
  std::string name;
  bool assumed = false;  ///< ASSUME rather than CHECK.
  ExprPtr expr;
  size_t offset = 0;
};

struct Assignment {
  std::string column;
  ExprPtr value;
};

struct TtlRule {
  enum class Action : uint8_t { remove, to_disk, to_volume, recompress, group_by };
  ExprPtr expiry;
  Action action = Action::remove;
  std::string destination;
  std::vector<NamedCall> codecs;
  ExprList group_by;
  std::vector<Assignment> assignments;
  ExprPtr where;
};

/// The engine and its clauses. A key of several columns is a `tuple` call; one left out is null.
struct StorageDefinition {
  std::optional<NamedCall> engine;
  ExprPtr partition_by;
  ExprPtr primary_key;  ///< Also when it was declared among the columns.
  ExprPtr order_by;
  ExprPtr sample_by;
  std::vector<TtlRule> ttl;
  SettingList settings;
};

enum class CreateMode : uint8_t { create, if_not_exists, or_replace, replace };

struct CreateTable {
  CreateMode mode = CreateMode::create;
  bool temporary = false;
  TableName name;
  std::vector<ColumnDefinition> columns;
  std::vector<IndexDefinition> indexes;
  std::vector<ProjectionDefinition> projections;
  std::vector<ConstraintDefinition> constraints;
  StorageDefinition storage;
  std::optional<TableName> as_table;
  std::optional<TableFunction> as_function;
  QueryPtr as_select;
  bool empty = false;  ///< EMPTY AS SELECT: take the columns but not the rows.
  std::string comment;
};

/// A length of time as it was written, such as 1 DAY 2 HOUR.
struct RefreshInterval {
  std::string count;
  std::string unit;  ///< In upper case, and singular.
};
using RefreshPeriod = std::vector<RefreshInterval>;

struct RefreshSchedule {
  bool after = false;  ///< AFTER rather than EVERY.
  RefreshPeriod period;
  RefreshPeriod offset;
  RefreshPeriod spread;  ///< RANDOMIZE FOR
  std::vector<TableName> depends_on;
  SettingList settings;
  bool append = false;
};

/// What CREATE MATERIALIZED VIEW has besides its query.
struct Materialization {
  std::optional<TableName> to;

  /// Without TO: the view's own table, but for its name and columns.
  CreateTable inner;
  std::optional<RefreshSchedule> refresh;
  bool populate = false;
  bool empty = false;
};

struct CreateView {
  CreateMode mode = CreateMode::create;
  TableName name;
  std::vector<ColumnDefinition> columns;
  QueryPtr query;
  std::string comment;
  bool parameterized = false;  ///< The query has parameters without values.
  std::optional<Materialization> materialized;

  /// With SQL SECURITY DEFINER, the user whose rights the query has; empty for CURRENT_USER.
  std::optional<std::string> definer;
};

struct DictionaryColumn {
  std::string name;
  std::string type;
  ExprPtr default_value;
  ExprPtr expression;  ///< How to compute it from the source's columns; null for the column of this name.
  bool hierarchical = false;
  bool bidirectional = false;
  bool injective = false;
};

/// `KIND(NAME value ...)`, as in SOURCE and LAYOUT. The words are in upper case.
struct DictionaryClause {
  std::string kind;
  std::vector<Assignment> options;
};

struct CreateDictionary {
  CreateMode mode = CreateMode::create;
  TableName name;
  std::vector<DictionaryColumn> columns;
  std::vector<std::string> primary_key;
  DictionaryClause source;
  DictionaryClause layout;
  std::optional<std::pair<uint64_t, uint64_t>> lifetime;     ///< MIN and MAX, in seconds.
  std::optional<std::pair<std::string, std::string>> range;  ///< The columns MIN and MAX.
  SettingList settings;
  std::string comment;
};

struct CreateDatabase {
  bool if_not_exists = false;
  std::string name;
  std::optional<NamedCall> engine;
  std::string comment;
};

/// What a statement is about. For a database, TableName::database is its name and `table` is empty.
enum class ObjectKind : uint8_t { table, view, dictionary, database };

struct Drop {
  ObjectKind kind = ObjectKind::table;
  bool if_exists = false;
  bool if_empty = false;
  bool temporary = false;
  std::vector<TableName> names;
};

/// DETACH, or the ATTACH that undoes it.
struct Attach {
  bool detach = false;
  ObjectKind kind = ObjectKind::table;
  bool if_needed = false;  ///< IF EXISTS, or for ATTACH, IF NOT EXISTS.
  TableName name;
};

struct Truncate {
  bool if_exists = false;
  bool temporary = false;
  TableName name;
};

struct Rename {
  struct Pair {
    TableName from;
    TableName to;
    bool if_exists = false;
  };
  ObjectKind kind = ObjectKind::table;
  bool exchange = false;  ///< EXCHANGE TABLES from AND to.
  std::vector<Pair> pairs;
};

/// A SHOW that lists things.
struct Show {
  enum class Kind : uint8_t { databases, tables, dictionaries, columns, settings, processlist };
  struct Like {
    std::string pattern;
    bool negated = false;
    bool ignore_case = false;
  };
  Kind kind = Kind::tables;
  bool full = false;
  bool temporary = false;
  bool changed = false;  ///< SHOW CHANGED SETTINGS
  TableName from;        ///< A database for tables, a table for columns.
  std::optional<Like> like;
  ExprPtr where;
  ExprPtr limit;
};

struct ShowCreate {
  ObjectKind kind = ObjectKind::table;
  bool temporary = false;
  TableName name;
};

struct Describe {
  TableSource source;
};

struct Exists {
  ObjectKind kind = ObjectKind::table;
  bool temporary = false;
  TableName name;
};

struct Use {
  std::string database;
};

struct Set {
  SettingList settings;  ///< Those named `param_x` set the query parameter x.
};

/// PARTITION value, PARTITION ID 'id', PARTITION ALL or PART 'name'.
struct PartitionRef {
  enum class Kind : uint8_t { value, id, all, part };
  Kind kind = Kind::value;
  ExprPtr expr;  ///< Null for `all`.
};

struct Optimize {
  TableName name;
  std::optional<PartitionRef> partition;
  bool final = false;
  bool cleanup = false;
  bool deduplicate = false;
  ExprList deduplicate_by;
};

struct System {
  enum class Kind : uint8_t {
    stop_merges,
    start_merges,
    stop_ttl,
    start_ttl,
    reload_dictionary,
    reload_dictionaries,
    refresh_view,
    wait_view,
    stop_view,
    start_view,
    cancel_view,
    flush_async_inserts,
    flush_logs,
    flush_distributed,
    sync_replica,
    restart_replica,
    restore_replica,
    drop_replica,
  };
  Kind kind = Kind::stop_merges;
  std::optional<TableName> table;

  /// The one to drop.
  std::string replica;
};

/// KILL QUERY
struct Kill {
  enum class Mode : uint8_t { async, sync, test };
  ExprPtr where;
  Mode mode = Mode::async;
};

enum class ColumnProperty : uint8_t { default_, materialized, alias, ephemeral, codec, comment, ttl };

/// Each kind uses only the members that its syntax has.
struct AlterCommand {
  enum class Kind : uint8_t {
    // These change the definition.
    add_column,
    drop_column,
    rename_column,
    comment_column,
    modify_column,
    add_index,
    drop_index,
    add_projection,
    drop_projection,
    add_constraint,
    drop_constraint,
    modify_order_by,
    modify_sample_by,  ///< Also REMOVE SAMPLE BY.
    modify_ttl,        ///< Also REMOVE TTL.
    modify_setting,
    reset_setting,
    modify_comment,
    modify_query,
    modify_refresh,
    // These change what parts hold.
    update,
    remove,
    clear_column,
    materialize_column,
    clear_index,
    materialize_index,
    clear_projection,
    materialize_projection,
    materialize_ttl,
    apply_deleted_mask,
    // These take whole parts.
    drop_partition,
    detach_partition,
    attach_partition,
    drop_detached,
    replace_partition,
    move_partition,
  };
  Kind kind = Kind::update;

  /// IF EXISTS, or for ADD, IF NOT EXISTS.
  bool if_needed = false;

  /// Of the column, index, projection or constraint.
  std::string name;

  /// A comment, or a column's new name.
  std::string text;
  ColumnDefinition column;
  std::optional<ColumnProperty> removed;
  IndexDefinition index;
  ProjectionDefinition projection;
  ConstraintDefinition constraint;
  bool first = false;
  std::string after;

  /// A key, or the condition of WHERE.
  ExprPtr expr;
  std::vector<Assignment> assignments;
  std::vector<TtlRule> ttl;
  SettingList settings;
  QueryPtr query;
  RefreshSchedule refresh;
  std::optional<PartitionRef> partition;

  /// FROM or TO TABLE.
  std::optional<TableName> other;

  /// The command as it was written.
  std::string sql;

  [[nodiscard]] bool changes_definition() const { return kind < Kind::update; }
  [[nodiscard]] bool takes_whole_parts() const { return kind >= Kind::drop_partition; }
};

/// Also DELETE FROM, UPDATE, CREATE INDEX and DROP INDEX.
struct Alter {
  TableName name;
  std::vector<AlterCommand> commands;
};

/// CHECK TABLE, or without a name CHECK ALL TABLES.
struct Check {
  std::optional<TableName> name;
  std::optional<PartitionRef> partition;
};

/// BACKUP or RESTORE.
struct Backup {
  struct Item {
    enum class Kind : uint8_t { table, database, all };
    Kind kind = Kind::table;

    /// Before and after AS. A database's has no `table`.
    TableName name;
    std::optional<TableName> new_name;
    ExprList partitions;
    std::vector<TableName> except;
  };
  bool restores = false;
  std::vector<Item> items;
  NamedCall place;
  std::optional<NamedCall> base;
  SettingList options;
};

struct AccessStatement;

/// A statement about users, roles, profiles, policies or grants. access.h defines it.
struct Access {
  std::shared_ptr<const AccessStatement> statement;
};

struct Statement;

struct Explain {
  enum class Kind : uint8_t { plan, ast, syntax, query_tree, pipeline, estimate };
  Kind kind = Kind::plan;
  SettingList options;
  std::shared_ptr<const Statement> statement;
};

/// Rows come from `select`, or as data in `format`, or both when the query reads `input()`.
struct Insert {
  std::variant<TableName, TableFunction> target;
  ExprList columns;  ///< Identifiers, or asterisks with transformers. Empty for all.
  QueryPtr select;
  std::string format;      ///< "Values" for VALUES.
  size_t data_offset = 0;  ///< Where the data starts in the parsed text, if there is a `format`.
};

struct Statement {
  using Node = std::variant<QueryPtr, Insert, CreateTable, CreateView, CreateDictionary, CreateDatabase, Drop, Attach,
                            Truncate, Rename, Show, ShowCreate, Describe, Exists, Use, Set, Optimize, System, Kill,
                            Alter, Explain, Access, Check, Backup>;
  Node node;
  std::string cluster;  ///< ON CLUSTER
  std::string format;   ///< The format of the result.
  /// SETTINGS for the whole statement. Those that end a SELECT before any FORMAT are in Select::settings instead.
  SettingList settings;
  size_t offset = 0;

  template <typename T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&node);
  }
};

/// The settings to run `statement` under: those of its last outermost SELECT, then its own. Later ones win.
[[nodiscard]] SettingList statement_settings(const Statement& statement);

}  // namespace stoa::sql
