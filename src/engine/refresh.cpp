#include "engine/insertion.h"
#include "engine/statements.h"
#include "engine/table_change.h"
#include "engine/view_query.h"
#include "stoa/catalog/materialized_view.h"

namespace stoa {

void refresh_view(const NamedTable& view, std::optional<WallTime> turn, StatementContext& context) {
  const MaterializedView& definition = *view.table->materialized;
  if (definition.refresh.value().written().append) {
    Insertion insertion(view, context);
    if (turn && insertion.table().replica)
      insertion.deduplicate(fmt::format("refresh {} {}", full_name(view.name), turn->time_since_epoch().count()));
    insertion.load_view(*view.table, std::nullopt);
    return insertion.commit();
  }
  // Rows that replace others are no insert, and feed no view.
  const TablePtr target = path_to_rows(view, context.view()).back().table;
  require_own_rows(*target);
  StatementContext inner(context, *view.table);
  const ViewRows rows = match_target(plan_query(*definition.query, inner.plan_context()), *target, inner.bind());
  Edit edit{.truncated = {target->id}, .inserted = load_query(*target, rows.columns, rows.plan, inner)};
  Store& store = context.catalog().store();
  const Claim claim(store, target->id, 0, context.resources().control);
  context.resources().control.check();
  edit.claim = &claim;
  edit.sharing.control = &context.control();
  store.commit(std::move(edit));
}

void control_refreshes(const sql::System& system, StatementContext& context) {
  using Kind = sql::System::Kind;
  const bool takes_any = system.kind == Kind::stop_view || system.kind == Kind::start_view;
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
    if (system.kind == Kind::refresh_view) refresher.request(view);
    if (system.kind == Kind::wait_view) refresher.wait(view, context.resources().control);
    if (system.kind == Kind::cancel_view) refresher.cancel(view);
    if (takes_any) refresher.set_stopped(view, system.kind == Kind::stop_view);
  }
}

}  // namespace stoa
