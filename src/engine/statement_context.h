#pragma once

#include <functional>
#include <list>

#include "engine/state.h"
#include "stoa/execution/execute.h"
#include "stoa/formats/format.h"
#include "stoa/planner/planner.h"

namespace stoa {

/// Where a statement's bytes come from and go to.
struct StatementIo {
  ResultSink& result;
  Format result_format;

  /// The data of an INSERT with a format.
  ByteSource* data = nullptr;
  std::string data_format;

  /// If set, the data has yet to be asked for.
  std::function<InsertData(const Schema&)> ask_for_data;

  /// What the statement was parsed from.
  std::string_view text;

  /// Opens the table named `table` of a script, if it has one.
  std::function<ReadTable(const BindContext&)> open_input_table;

  /// A plan has the results of its subqueries in it, so views then get no more rights than their reader has.
  bool shows_plan = false;

  /// Null if the statement is not logged.
  Trace* trace = nullptr;

  /// As in Request and ClientInfo.
  const ClusterTask* task = nullptr;
  uint64_t depth = 0;

  /// Makes `data` and `data_format` ready to be read into `columns`.
  void open_data(const Schema& columns);
};

/// One running statement: its settings and limits, and the snapshot that it reads. Its const members and those of
/// QueryEnvironment may be used from the statement's workers too.
class StatementContext final : public QueryEnvironment, public LookupTables {
 public:
  /// An empty `database` is the session's. All arguments outlive the context.
  StatementContext(SessionState& session, UserAccessPtr access, const Settings& settings, const std::string& database,
                   const sql::ParseOptions& parse_options, QueryControl& control, StatementIo& io);

  /// For the query of `owner`, a view or a dictionary that `outer` reads.
  StatementContext(StatementContext& outer, const Table& owner);

  /// What sets an inner context apart from its outer one.
  struct Inner {
    /// Null unless it is for the query of a view or a dictionary.
    const Table* owner = nullptr;
    std::string database;
    UserAccessPtr access;

    /// Null for those of the outer one, and likewise the next.
    std::shared_ptr<const Settings> settings;
    const TimeZone* zone = nullptr;
  };
  StatementContext(StatementContext& outer, Inner inner);

  [[nodiscard]] const UserAccess& access() const { return *access_; }
  [[nodiscard]] SessionState& session() const { return session_; }
  [[nodiscard]] Catalog& catalog() const { return session_.engine.catalog; }
  [[nodiscard]] MergeScheduler& merges() const { return session_.engine.merges; }
  [[nodiscard]] const CatalogView& view() const { return view_; }
  [[nodiscard]] const Settings& settings() const { return bind_.settings; }
  [[nodiscard]] const BindContext& bind() const { return bind_; }
  [[nodiscard]] const Resources& resources() const { return resources_; }
  [[nodiscard]] StatementIo& io() const { return io_; }

  /// Lets go of the parts that the statement saw, and leaves it a view of nothing.
  void release_snapshot() { view_ = CatalogView(std::make_shared<const Snapshot>()); }

  /// Has the statement see `snapshot` from now on, which with `temporary` is of the session's own catalog.
  void move_to(SnapshotPtr snapshot, bool temporary);

  /// Has this context's queries, but not those of the views that they read, find `rows` under `name`.
  void substitute(EntryKey name, ResolvedTable rows) { substitute_.emplace(std::move(name), std::move(rows)); }

  /// With the current database filled in. The query log lists it among the statement's tables.
  [[nodiscard]] EntryKey qualify(const sql::TableName& name) const;

  /// The session's temporary tables.
  [[nodiscard]] std::vector<NamedTable> temporary_tables() const;

  /// Null if `name` is not that of a temporary table.
  [[nodiscard]] TablePtr find_temporary(const sql::TableName& name) const;

  /// A table, a view or a dictionary. Throws if there is none, or if it is a system table.
  [[nodiscard]] TablePtr table(const sql::TableName& name) const;

  /// For a materialized view, the table that has its rows. Throws also for a plain view or a dictionary.
  [[nodiscard]] TablePtr stored_table(const sql::TableName& name) const;

  // These require a stored table.
  [[nodiscard]] Catalog& catalog_of(const Table& table) const {
    return table.temporary ? *session_.temporary : catalog();
  }
  [[nodiscard]] Store& store_of(const Table& table) const { return catalog_of(table).store(); }
  [[nodiscard]] const TableParts& parts_of(const Table& table) const;

  [[nodiscard]] PlanContext plan_context() { return {bind_, *this, outer_ == nullptr ? io_.text : std::string_view()}; }

  /// `table` with the parts that the statement sees.
  [[nodiscard]] StoredTable with_parts(const EntryKey& name, TablePtr table) const;

  /// Requires: it is a Distributed table.
  [[nodiscard]] RemoteTable remote_table(const Table& table) const;

  /// For a format reader, with the means to evaluate expressions and to convert columns.
  [[nodiscard]] InputOptions input_options();

  /// Reads a dictionary's source now.
  [[nodiscard]] LookupTablePtr load_dictionary(const Table& dictionary);

  /// The name in a string such as "db.name".
  [[nodiscard]] EntryKey qualify_text(const std::string& name) const;

  TableLimits limits_of(const sql::TableName& name) override;
  void check_source(std::string_view kind) override { access_->require(kind); }
  ResolvedTable resolve_table(const sql::TableName& name) override;
  std::optional<Plan> call_view(const std::string& name, const sql::ParameterValues& arguments) override;
  std::vector<sql::TableName> table_names() override;
  LookupTablePtr lookup_table(const std::string& name) override;
  ReadTable open_input(std::string_view structure) override;
  std::unique_ptr<ByteSource> open_file(const std::string& path) override;
  std::vector<std::string> find_files(const std::string& pattern) override;
  const ClusterConfig& cluster_config() override { return session_.engine.cluster; }
  ShardCaller shard_caller(const BindContext& context) override;
  ReadCounts& read_counts() override { return outermost().read_counts_; }
  bool can_serve(const sql::TableName& name) override;
  QueryControl& control() override { return resources_.control; }
  std::vector<Batch> run(const Plan& plan) override { return collect(plan, resources_); }

 private:
  /// A context that lasts as long as the statement. Throws if its owner reads itself, or is nested too deeply.
  [[nodiscard]] StatementContext& enter(Inner inner);
  [[nodiscard]] Inner inner_for(const Table& owner) const;
  void add_policy(const EntryKey& table, TableLimits& limits);
  [[nodiscard]] StatementContext& outermost() { return outer_ == nullptr ? *this : outer_->outermost(); }
  [[nodiscard]] ResolvedTable resolve_stored(const EntryKey& name, const TablePtr& named);
  [[nodiscard]] Plan plan_dictionary(const TablePtr& dictionary, std::string name);
  [[nodiscard]] Plan plan_view(const Table& view, const sql::ParameterValues& arguments);
  [[nodiscard]] LookupTablePtr rows_of(const TablePtr& dictionary);

  SessionState& session_;
  const sql::ParseOptions& parse_options_;
  CatalogView view_;
  const UserAccessPtr access_;
  const std::shared_ptr<const Settings> own_settings_;
  const BindContext bind_;
  const Resources resources_;
  StatementIo& io_;
  std::optional<CatalogView> temporary_view_;
  std::optional<std::pair<EntryKey, ResolvedTable>> substitute_;

  // Null in the statement's own context, which alone uses the members after them.
  StatementContext* outer_ = nullptr;
  const Table* owner_ = nullptr;

  ReadCounts read_counts_;
  std::mutex mutex_;
  std::list<StatementContext> inner_;
  std::map<TablePtr, LookupTablePtr> dictionaries_;
};

/// Where the session's own catalog has a temporary table.
[[nodiscard]] EntryKey temporary_key(const std::string& name);

}  // namespace stoa
