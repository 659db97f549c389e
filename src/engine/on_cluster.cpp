// Statements with ON CLUSTER.

#include "engine/statements.h"
#include "stoa/base/parse_number.h"
#include "stoa/base/text.h"
#include "stoa/planner/input.h"
#include "stoa/sql/from_settings.h"

namespace stoa {
namespace {

std::chrono::seconds task_patience(const Settings& settings) {
  constexpr int64_t a_year = 365LL * 24 * 3600;
  const std::string_view text = settings.text("distributed_ddl_task_timeout");
  const auto seconds = parse_number<int64_t>(text);
  if (!seconds) {
    throw Error(ErrorCode::bad_arguments, "Setting distributed_ddl_task_timeout is a number of seconds, not {}",
                quoted_text(text));
  }
  return std::chrono::seconds(*seconds < 0 ? a_year : std::min(*seconds, a_year));
}

enum class Reporting : uint8_t { throws, silent, null_on_timeout, never_throws };

Reporting reporting_in(const Settings& settings) {
  constexpr auto modes = std::to_array<std::string_view>({"throw", "none", "null_status_on_timeout", "never_throw"});
  const std::string_view mode = settings.text("distributed_ddl_output_mode");
  const auto* found = std::ranges::find(modes, mode);
  if (found != modes.end()) return static_cast<Reporting>(found - modes.begin());
  throw Error(ErrorCode::not_implemented, "distributed_ddl_output_mode cannot be {}", quoted_text(mode))
      .with_hint("Use throw, none, null_status_on_timeout or never_throw.");
}

void throw_failures(std::span<const HostOutcome> hosts, Reporting reporting) {
  const auto name = [](const HostOutcome& host) { return fmt::format("{}:{}", host.host, host.port); };
  std::string unfinished;
  for (const HostOutcome& host : hosts) {
    if (host.error && reporting != Reporting::never_throws) {
      const auto succeeded =
          std::ranges::count_if(hosts, [](const HostOutcome& one) { return one.has_finished && !one.error; });
      throw host.error->at(name(host))
          .with_hint(fmt::format("The statement has succeeded on {} of {} hosts.", succeeded, hosts.size()));
    }
    if (!host.has_finished) unfinished += (unfinished.empty() ? "" : ", ") + name(host);
  }
  if (unfinished.empty() || reporting >= Reporting::null_on_timeout) return;
  throw Error(ErrorCode::timeout_exceeded, "The statement has not finished on {} within distributed_ddl_task_timeout",
              unfinished)
      .with_hint("It is queued, and runs there when it can.");
}

void send_outcomes(std::span<const HostOutcome> hosts, Reporting reporting, StatementContext& context) {
  Schema schema = parse_structure(
      "host String, port UInt16, status Int64, error String, num_hosts_remaining UInt64, num_hosts_active UInt64");
  for (const size_t place : {2, 3})
    schema[place].type = schema[place].type.with_nullable(reporting >= Reporting::null_on_timeout);
  std::vector<Value::List> rows;
  size_t remaining = hosts.size();
  for (const auto& [host, port, has_finished, error] : hosts) {
    remaining -= has_finished ? 1 : 0;
    rows.push_back({host, port, has_finished ? Value(error ? std::to_underlying(error->code()) : 0) : Value(),
                    has_finished ? Value(error ? error->what() : "") : Value(), remaining, 0});
  }
  send_rows(std::move(schema), rows, context);
}

}  // namespace

void run_on_cluster(const sql::Statement& statement, std::string_view text, const sql::ParameterValues& parameters,
                    const std::function<void()>& run_here, StatementContext& context) {
  context.access().require("CLUSTER");
  EngineState& engine = context.session().engine;
  const ClusterPtr cluster = engine.cluster.cluster(statement.cluster);
  const Reporting reporting = reporting_in(context.settings());
  const std::chrono::seconds patience = task_patience(context.settings());
  const bool has_own_result = statement.as<sql::Backup>() != nullptr || statement.as<sql::Kill>() != nullptr;
  std::vector<HostOutcome> hosts;
  if (engine.cluster.is_alone() || (cluster->is_only_local() && (!engine.cluster.zookeeper || has_own_result))) {
    run_here();
    if (has_own_result) return;
    const ServerAddress& own = cluster->shards[0].replicas[0].address;
    hosts.push_back({own.host, own.port, true});
  } else if (statement.as<sql::Backup>() != nullptr) {
    throw Error(ErrorCode::not_implemented, "BACKUP and RESTORE cannot be ON CLUSTER")
        .with_hint("Run them on one replica of each shard.");
  } else {
    context.release_snapshot();
    const std::span<const SettingChange> changes = context.settings().changes();
    hosts = engine.tasks.submit({std::string(text),
                                 context.access().name(),
                                 context.bind().database,
                                 {changes.begin(), changes.end()},
                                 parameters},
                                *cluster, patience, context.control());
    if (patience.count() == 0) return;
    throw_failures(hosts, reporting);
  }
  if (reporting != Reporting::silent) send_outcomes(hosts, reporting, context);
}

void run_task(EngineState& engine, const ClusterTask& task, const std::shared_ptr<QueryControl>& control) {
  // All others either know whether they have been made, or fail if they have.
  if (task.is_rerun && sql::parse_statement(task.sql, sql::any_depth(&task.parameters)).as<sql::Rename>() != nullptr) {
    throw Error(ErrorCode::unfinished,
                "The server stopped during the statement, which may or may not have taken effect");
  }
  Session session(engine, engine.access.entities()->get({sql::EntityKind::user, task.user}).id);
  NoResult result;
  const bool has_database = engine.catalog.view().has_database(task.database);
  if (!has_database &&
      sql::parse_statement(task.sql, sql::any_depth(&task.parameters)).as<sql::CreateDatabase>() == nullptr) {
    // A name without a database must fail, and not mean a table of another.
    session.execute({.sql = "USE system"}, result, std::make_shared<QueryControl>());
  }
  session.execute({.sql = task.sql,
                   .parameters = task.parameters,
                   .settings = task.settings,
                   .database = has_database ? task.database : "",
                   .task = &task},
                  result, control);
}

}  // namespace stoa
