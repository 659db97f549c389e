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

}  // namespace stoa
