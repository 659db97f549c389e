#include "engine/statements.h"
#include "engine/table_change.h"
#include "stoa/base/text.h"

namespace stoa {
void run(const sql::Truncate& truncate, StatementContext& context) {
  if (!context.find_temporary(truncate.name)) {
    if (truncate.if_exists && (truncate.temporary || !context.view().find_table(context.qualify(truncate.name)))) {
      return;
    }
    if (truncate.temporary) {
      throw Error(ErrorCode::unknown_table, "Temporary table {} does not exist", quoted_name(truncate.name.table));
    }
  }
  TableChange change(truncate.name, 0, context);
  if (change.is_repeat()) return;
  change.edit().truncated = {change.table()->id};
  change.commit();
}

void run(const sql::System& system, StatementContext& context) {
  using Kind = sql::System::Kind;
  if (system.kind == Kind::reload_dictionary || system.kind == Kind::reload_dictionaries)
    return reload_dictionaries(system, context);
  // An insert is durable when it returns, so none is waiting.
  if (system.kind == Kind::flush_async_inserts) return;
  if (system.kind == Kind::flush_logs) return context.session().engine.query_log.flush();
  if (system.kind >= Kind::flush_distributed) return control_replicas(system, context);
  if (system.kind > Kind::start_ttl) return control_refreshes(system, context);
  std::vector<TableId> tables;
  if (system.table) {
    if (const TablePtr table = context.stored_table(*system.table); !table->temporary) tables.push_back(table->id);
  } else {
    for (const NamedTable& named : context.view().stored_tables()) tables.push_back(named.table->id);
  }
  for (const TableId table : tables) {
    if (system.kind == Kind::stop_ttl || system.kind == Kind::start_ttl) {
      context.session().engine.expirer.set_stopped(table, system.kind == Kind::stop_ttl);
    } else {
      system.kind == Kind::stop_merges ? context.merges().stop(table) : context.merges().start(table);
    }
  }
}

}  // namespace stoa
