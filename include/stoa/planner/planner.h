#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "stoa/base/error.h"
#include "stoa/base/stream.h"
#include "stoa/catalog/table.h"
#include "stoa/cluster/shards.h"
#include "stoa/planner/plan.h"
#include "stoa/sql/parser.h"
#include "stoa/storage/snapshot.h"

namespace stoa {

/// A table with parts, as one snapshot has it.
struct StoredTable {
  /// As "database.table".
  std::string name;
  TablePtr definition;

  /// Partition after partition, each with its oldest first.
  std::vector<PartPtr> parts;

  [[nodiscard]] static StoredTable of(std::string name, TablePtr definition, std::span<const StoredPartPtr> parts);
};

/// Any other rows with a name: a system table, or the standard input of `stoa local`.
struct ReadTable {
  Schema schema;
  step::Read read;
};

/// Rows that lie on the shards of a cluster.
struct RemoteTable {
  ClusterPtr cluster;

  /// What each shard reads.
  sql::TableSource source;
  std::vector<TableColumn> columns;

  /// May be null.
  sql::ExprPtr sharding_key;
};

/// A Plan is the query of a view.
using ResolvedTable = std::variant<StoredTable, ReadTable, Plan, RemoteTable>;

/// How often a statement has opened what a shard could not read in its place.
struct ReadCounts {
  /// Temporary tables, and those that lie on shards themselves.
  std::atomic<size_t> unshared = 0;

  /// Tables that a row policy limits.
  std::atomic<size_t> limited = 0;
};

class QueryEnvironment;

/// What of a table its reader may see.
struct TableLimits {
  /// The error for reading a column, if it may not be read. Null if all may.
  std::function<std::optional<Error>(const std::string& column)> refusal;

  /// The condition of a row policy, and the context for its names, which the reader's session has no part in.
  struct Filter {
    sql::ExprPtr condition;
    const BindContext* bind = nullptr;
    QueryEnvironment* environment = nullptr;
  };
  std::vector<Filter> filters;
};

/// All that a query may reach outside its own text. For one statement, on its own thread; it outlives the plans.
class QueryEnvironment {
 public:
  virtual ~QueryEnvironment() = default;

  /// An empty database is the current one. Every call sees the same snapshot.
  /// Throws unknown_table or unknown_database, with the nearest name.
  [[nodiscard]] virtual ResolvedTable resolve_table(const sql::TableName& name) = 0;

  /// Throws access_denied if nothing of the table may be read. To be asked before resolve_table().
  [[nodiscard]] virtual TableLimits limits_of(const sql::TableName& name) = 0;

  /// Throws access_denied unless the user may reach a kind of source outside the server, such as "URL".
  virtual void check_source(std::string_view kind) = 0;

  /// The bytes of a file that file() names, as they are on disk. Throws if it is missing or out of bounds.
  [[nodiscard]] virtual std::unique_ptr<ByteSource> open_file(const std::string& path) = 0;

  /// The files that a path with `*`, `?` or `{a,b}` matches, in the order of their names.
  [[nodiscard]] virtual std::vector<std::string> find_files(const std::string& pattern) = 0;

  /// The query of a parameterized view. Nothing if there is no view of this name, which may begin with a database.
  [[nodiscard]] virtual std::optional<Plan> call_view(const std::string& name,
                                                      const sql::ParameterValues& arguments) = 0;

  /// The names of all tables, views and dictionaries, in order.
  [[nodiscard]] virtual std::vector<sql::TableName> table_names() = 0;

  /// The data of the INSERT, for input(). Throws if there is none.
  [[nodiscard]] virtual ReadTable open_input(std::string_view structure) = 0;

  [[nodiscard]] virtual const ClusterConfig& cluster_config() = 0;
  [[nodiscard]] virtual ShardCaller shard_caller(const BindContext& context) = 0;
  [[nodiscard]] virtual ReadCounts& read_counts() = 0;

  /// Whether this server can stand for a shard that it is a replica of: it has the table, with its rows.
  [[nodiscard]] virtual bool can_serve(const sql::TableName& name) = 0;
  [[nodiscard]] virtual QueryControl& control() = 0;

  /// The whole result of a scalar or IN subquery, computed now and within the statement's limits.
  [[nodiscard]] virtual std::vector<Batch> run(const Plan& plan) = 0;
};

struct PlanContext {
  /// Its settings have sql::statement_settings() applied already; those of inner SELECTs are left to the planner.
  const BindContext& bind;
  QueryEnvironment& environment;

  /// What was parsed, for errors to point into. May be empty.
  std::string_view text;
};

/// The zone that session_timezone names, or the server's.
[[nodiscard]] const TimeZone& session_zone(const Settings& settings);

/// `SELECT * FROM table`.
[[nodiscard]] sql::QueryPtr select_all(sql::TableName table);

/// The optimized plan of `query`, whose schema names the result's columns. Does not apply the settings `limit` and
/// `offset`, which are for a statement's result only.
[[nodiscard]] Plan plan_query(const sql::Query& query, const PlanContext& context);

enum class PartReading : uint8_t {
  stored,
  with_places,  ///< Two UInt64 columns come first: a part's place in the table, and a row's number in that part.
  final,
};

/// As plan_query, with `table` for the table that `select` names in FROM. Its subqueries see the real one.
[[nodiscard]] Plan plan_over_parts(const sql::Select& select, StoredTable table, PartReading reading,
                                   const PlanContext& context);

/// The plan of the row that WITH TOTALS adds to the result of `query`, if it has one. It reads the tables again.
[[nodiscard]] std::optional<Plan> plan_totals(const sql::Query& query, const PlanContext& context);

/// Binds an expression that stands outside any query: a default, a key, or with no `columns` a constant of Values.
/// Names stand for `columns`, which the result reads by position. An unknown name is unknown_identifier, and an
/// aggregate is illegal_aggregation. Without an `environment`, a subquery is refused.
[[nodiscard]] ExpressionPtr bind_expression(const sql::Expr& expr, const Schema& columns, const BindContext& context,
                                            QueryEnvironment* environment = nullptr);

/// The columns of a table function, for DESCRIBE and CREATE TABLE AS.
[[nodiscard]] Schema describe_table_function(const sql::TableFunction& function, const PlanContext& context);

/// The rows of system.numbers: numbers() without an end.
[[nodiscard]] ReadTable endless_numbers();

struct ExplainOptions {
  bool indexes = false;  ///< What each index leaves of a scan's parts and granules.
  bool actions = false;  ///< The expressions of each step.
  bool header = false;   ///< The columns of each step.
};

/// The lines of EXPLAIN.
[[nodiscard]] std::vector<std::string> explain_plan(const Plan& plan, const ExplainOptions& options);

/// The constant that `{name:Type}` stands for. Throws bad_query_parameter if its text is no value of the type.
[[nodiscard]] ExpressionPtr bind_parameter(const sql::Parameter& parameter, const BindContext& context);

}  // namespace stoa
