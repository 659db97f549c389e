#include "stoa/planner/planner.h"

#include "planner/clauses.h"
#include "planner/forced_indexes.h"
#include "planner/optimizer/optimizer.h"
#include "planner/select.h"
#include "planner/set_operations.h"
#include "planner/stored_table.h"
#include "planner/table_functions.h"
#include "planner/totals.h"
#include "stoa/base/settings.h"
#include "stoa/base/time_zone.h"

namespace stoa {
namespace {

constexpr size_t most_selects = 10'000;

/// Calls `use` with the outermost scope of a statement.
template <typename Use>
auto with_scope(const BindContext& context, QueryEnvironment* environment, std::string_view text, const Use& use) {
  size_t selects_left = most_selects;
  return use(Scope{.bind = context, .environment = environment, .text = text, .selects_left = &selects_left});
}

}  // namespace

const TimeZone& session_zone(const Settings& settings) {
  return settings.session_timezone.empty() ? TimeZone::system() : TimeZone::named(settings.session_timezone);
}

sql::QueryPtr select_all(sql::TableName table) {
  return std::make_shared<const sql::Query>(
      sql::Select{.columns = {sql::make_expr(sql::Asterisk{})}, .from = sql::TableExpr{.source = std::move(table)}});
}

Plan plan_subquery(const sql::Query& query, const Scope& scope) {
  if (scope.environment == nullptr) throw Error(ErrorCode::bad_arguments, "A subquery is not allowed here");
  const auto* select = query.as<sql::Select>();
  if (select == nullptr) return plan_set_operation(*query.as<sql::SetOperation>(), scope);
  const SelectScope inner(*select, scope);
  Plan plan = plan_select(*select, SelectPart::rows, inner.scope());
  const Settings& own = inner.scope().bind.settings;
  const Settings& outer = scope.bind.settings;
  if (own.limit == outer.limit && own.offset == outer.offset) return plan;
  return add_step(std::move(plan),
                  step::Limit{.offset = own.offset == outer.offset ? 0 : own.offset,
                              .limit = own.limit == outer.limit || own.limit == 0 ? no_limit : own.limit});
}

Plan plan_query(const sql::Query& query, const PlanContext& context) {
  Plan plan = with_scope(context.bind, &context.environment, context.text,
                         [&](const Scope& scope) { return plan_subquery(query, scope); });
  optimize(plan, context.bind);
  check_forced_indexes(plan, context.bind.settings);
  return plan;
}

Plan plan_over_parts(const sql::Select& select, StoredTable table, PartReading reading, const PlanContext& context) {
  const std::shared_ptr<const PartLayout> layout = table.definition->scan_layout;
  Plan plan = with_scope(context.bind, &context.environment, context.text, [&](const Scope& outer) {
    const SelectScope inner(select, outer);
    const Scope& scope = inner.scope();
    Relation relation = open_stored(std::move(table), reading == PartReading::final, scope.bind);
    relation.call_by(std::get<sql::TableName>(select.from.value().source), scope.bind);
    std::vector<NamedExpression> places;
    if (reading == PartReading::with_places) {
      for (const ColumnOrigin origin : {ColumnOrigin::part_index, ColumnOrigin::part_offset})
        places.push_back({.expression = layout->column(layout->place_of(origin))});
    }
    Clauses clauses = bind_clauses(select, relation, scope, std::move(places));
    if (reading == PartReading::with_places && clauses.aggregates) {
      throw Error(ErrorCode::illegal_aggregation, "An aggregate function cannot give the new value of a row");
    }
    return build_steps(std::move(relation.plan), std::move(clauses), scope.bind);
  });
  optimize(plan, context.bind);
  return plan;
}

std::optional<Plan> plan_totals(const sql::Query& query, const PlanContext& context) {
  if (!may_have_totals(query)) return std::nullopt;
  std::optional<Plan> plan = with_scope(context.bind, &context.environment, context.text,
                                        [&](const Scope& scope) { return totals_of(query, scope); });
  if (plan) optimize(*plan, context.bind);
  return plan;
}

ExpressionPtr bind_expression(const sql::Expr& expr, const Schema& columns, const BindContext& context,
                              QueryEnvironment* environment) {
  const Relation relation = Relation::of({.schema = columns});
  return with_scope(context, environment, {}, [&](const Scope& scope) {
    QueryBinder binder(relation, scope);
    for (const sql::ExprPtr& child : sql::children(expr)) {
      if (expr.as_call("lambda") == nullptr) binder.declare_aliases(child);
    }
    return binder.bind_row_expression(expr, "an expression outside a query");
  });
}

Schema describe_table_function(const sql::TableFunction& function, const PlanContext& context) {
  return with_scope(context.bind, &context.environment, context.text, [&](const Scope& scope) {
    Schema schema;
    for (const SourceColumn& column : open_relation({.source = function}, scope).columns) {
      if (!column.is_virtual) schema.push_back({.name = column.name, .type = column.type});
    }
    return schema;
  });
}

}  // namespace stoa
