#pragma once

#include <functional>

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

  /// Opens the table named `table` of a script, if it has one.
  std::function<ReadTable(const InputOptions&)> open_input_table;
};

/// One running statement: its settings and limits, and the snapshot that it reads. Its const members and those of
/// QueryEnvironment may be used from the statement's workers too.
class StatementContext final : public QueryEnvironment {
 public:
  /// An empty `database` is the session's. All arguments outlive the context.
  StatementContext(SessionState& session, const Settings& settings, const std::string& database,
                   const sql::ParseOptions& parse_options, QueryControl& control, StatementIo& io);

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

  /// With the current database filled in.
  [[nodiscard]] EntryKey qualify(const sql::TableName& name) const;

  /// Throws if there is no such table, or if it is a system table.
  [[nodiscard]] TablePtr stored_table(const sql::TableName& name) const;

  [[nodiscard]] PlanContext plan_context() { return {bind_, *this}; }

  /// For a format reader, with the means to evaluate expressions and to convert columns.
  [[nodiscard]] InputOptions input_options();

  ResolvedTable resolve_table(const sql::TableName& name) override;
  std::unique_ptr<ByteSource> open_file(const std::string& path) override;
  std::vector<Batch> run(const Plan& plan) override { return collect(plan, resources_); }

 private:
  SessionState& session_;
  const sql::ParseOptions& parse_options_;
  CatalogView view_;
  const BindContext bind_;
  const Resources resources_;
  StatementIo& io_;
};

/// The zone that session_timezone names, or the server's.
[[nodiscard]] const TimeZone& session_zone(const Settings& settings);

/// The value of an expression that reads no column.
[[nodiscard]] Value evaluate_once(const ExpressionPtr& expression);

}  // namespace stoa
