// The statement SYSTEM. The other files named system_* hold the system tables.
#include "engine/statements.h"
#include "stoa/base/text.h"
#include "stoa/catalog/materialized_view.h"

namespace stoa {
namespace {

using SystemKind = sql::System::Kind;

constexpr std::chrono::seconds sync_patience{300};

/// The one that the statement names, or else all. A temporary table has no work in the background.
std::vector<TableId> tables_to_control(const sql::System& system, const StatementContext& context) {
  std::vector<TableId> tables;
  if (system.table) {
    if (const TablePtr table = context.stored_table(*system.table); !table->temporary) tables.push_back(table->id);
  } else {
    for (const NamedTable& named : context.view().stored_tables()) tables.push_back(named.table->id);
  }
  return tables;
}

void control_refreshes(const sql::System& system, StatementContext& context) {
  const bool takes_any = system.kind == SystemKind::stop_view || system.kind == SystemKind::start_view;
  if (!system.table && !takes_any) throw Error(ErrorCode::syntax_error, "The name of a view is missing");
  std::vector<uint64_t> views;
  for (const auto& [name, table] : context.view().tables()) {
    if (!table->materialized || !table->materialized->refresh) continue;
    if (!system.table || name == context.qualify(*system.table)) views.push_back(table->materialized->id);
  }
  if (views.empty() && !takes_any) {
    throw Error(ErrorCode::bad_arguments, "There is no refreshable view {}",
                full_name(context.qualify(system.table.value())));
  }
  // Otherwise the rows that a refresh replaces would stay on disk during the wait.
  context.release_snapshot();
  Refresher& refresher = context.session().engine.refresher;
  for (const uint64_t view : views) {
    if (system.kind == SystemKind::refresh_view) refresher.request(view);
    if (system.kind == SystemKind::wait_view) refresher.wait(view, context.resources().control);
    if (system.kind == SystemKind::cancel_view) refresher.cancel(view);
    if (takes_any) refresher.set_stopped(view, system.kind == SystemKind::stop_view);
  }
}

void control_replicas(const sql::System& system, StatementContext& context) {
  Replication& replication = context.session().engine.replication;
  const TablePtr table = system.table ? context.stored_table(*system.table) : nullptr;
  const bool flushes = system.kind == SystemKind::flush_distributed;
  if (table && !(flushes ? table->distributed.has_value() : table->replica.has_value())) {
    throw Error(ErrorCode::bad_arguments, "{} is no {} table", full_name(context.qualify(*system.table)),
                flushes ? "Distributed" : "replicated");
  }
  // An insert has reached its shards when it returns, so none is waiting.
  if (flushes) return;
  if (system.kind == SystemKind::restore_replica) return replication.restore(*table);
  if (system.kind != SystemKind::drop_replica) {
    context.release_snapshot();
    return replication.catch_up(*table, sync_patience, context.control());
  }
  bool was_known = false;
  for (const NamedTable& named : context.view().stored_tables()) {
    if (!table || named.table == table) was_known |= replication.drop_replica(*named.table, system.replica);
  }
  if (!was_known) throw Error(ErrorCode::bad_arguments, "There is no replica {}", quoted_text(system.replica));
}

}  // namespace

void run(const sql::System& system, StatementContext& context) {
  EngineState& engine = context.session().engine;
  switch (system.kind) {
    case SystemKind::stop_merges:
      for (const TableId table : tables_to_control(system, context)) engine.merges.stop(table);
      return;
    case SystemKind::start_merges:
      for (const TableId table : tables_to_control(system, context)) engine.merges.start(table);
      return;
    case SystemKind::stop_ttl:
    case SystemKind::start_ttl:
      for (const TableId table : tables_to_control(system, context))
        engine.expirer.set_stopped(table, system.kind == SystemKind::stop_ttl);
      return;
    case SystemKind::reload_dictionary:
    case SystemKind::reload_dictionaries:
      return reload_dictionaries(system, context);
    case SystemKind::refresh_view:
    case SystemKind::wait_view:
    case SystemKind::stop_view:
    case SystemKind::start_view:
    case SystemKind::cancel_view:
      return control_refreshes(system, context);
    case SystemKind::flush_async_inserts:
      return;  // An insert is durable when it returns, so none is waiting.
    case SystemKind::flush_logs:
      return engine.query_log.flush();
    case SystemKind::flush_distributed:
    case SystemKind::sync_replica:
    case SystemKind::restart_replica:
    case SystemKind::restore_replica:
    case SystemKind::drop_replica:
      return control_replicas(system, context);
  }
}

}  // namespace stoa
