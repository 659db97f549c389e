#include "stoa/planner/planner.h"

#include "planner/binder.h"
#include "planner/optimizer/optimizer.h"
#include "planner/select.h"
#include "planner/set_operations.h"
#include "planner/table_functions.h"
#include "stoa/base/settings.h"

namespace stoa {
namespace {

constexpr size_t most_selects = 10'000;

/// Calls `use` with the scope inside `select`, under its own SETTINGS. Those of the outermost SELECT are in force
/// already.
template <typename Use>
auto with_settings(const sql::Select& select, const Scope& outer, const Use& use) {
  if (select.settings.empty()) return use(outer.inside(select, outer.bind));
  Settings settings = outer.bind.settings;
  for (const sql::Setting& setting : select.settings) {
    setting.value ? settings.set(setting.name, setting.value->text) : settings.reset(setting.name);
  }
  const auto of_statement = [](const Settings& s) { return std::tie(s.limit, s.offset, s.session_timezone); };
  if (of_statement(settings) != of_statement(outer.bind.settings)) {
    throw unsupported("Changing limit, offset or session_timezone for a part of a query");
  }
  const BindContext context{.settings = settings,
                            .zone = outer.bind.zone,
                            .database = outer.bind.database,
                            .now_ns = outer.bind.now_ns,
                            .lookup_tables = outer.bind.lookup_tables};
  return use(outer.inside(select, context));
}

std::optional<Plan> totals_of(const sql::Query& query, const Scope& outer) {
  const auto* select = query.as<sql::Select>();
  if (select == nullptr) return std::nullopt;
  return with_settings(*select, outer, [&](const Scope& scope) -> std::optional<Plan> {
    if (select->with_totals) return plan_own_totals(*select, scope);
    const auto* inner = select->from ? std::get_if<sql::Subquery>(&select->from->source) : nullptr;
    std::optional<Plan> totals = inner == nullptr ? std::nullopt : totals_of(*inner->query, scope);
    return totals ? pass_totals_on(std::move(*totals), *select, scope) : std::nullopt;
  });
}

/// Calls `use` with the outermost scope of a statement.
template <typename Use>
auto with_scope(const BindContext& context, QueryEnvironment* environment, std::string_view text, const Use& use) {
  size_t selects_left = most_selects;
  return use(Scope{.bind = context, .environment = environment, .text = text, .selects_left = &selects_left});
}

}  // namespace

Plan plan_subquery(const sql::Query& query, const Scope& scope) {
  if (scope.environment == nullptr) throw Error(ErrorCode::bad_arguments, "A subquery is not allowed here");
  const auto* select = query.as<sql::Select>();
  return select != nullptr
             ? with_settings(*select, scope, [&](const Scope& inner) { return plan_select(*select, inner); })
             : plan_set_operation(*query.as<sql::SetOperation>(), scope);
}

Plan plan_query(const sql::Query& query, const PlanContext& context) {
  Plan plan = with_scope(context.bind, &context.environment, context.text,
                         [&](const Scope& scope) { return plan_subquery(query, scope); });
  optimize(plan, context.bind);
  return plan;
}

std::optional<Plan> plan_totals(const sql::Query& query, const PlanContext& context) {
  std::optional<Plan> plan = with_scope(context.bind, &context.environment, context.text,
                                        [&](const Scope& scope) { return totals_of(query, scope); });
  if (plan) optimize(*plan, context.bind);
  return plan;
}

ExpressionPtr bind_expression(const sql::Expr& expr, const Schema& columns, const BindContext& context,
                              QueryEnvironment* environment) {
  const Relation relation = Relation::of({.schema = columns});
  return with_scope(context, environment, {}, [&](const Scope& scope) {
    return QueryBinder(relation, scope).bind_row_expression(expr, "an expression outside a query");
  });
}

Schema describe_table_function(const sql::TableFunction& function, const PlanContext& context) {
  return with_scope(context.bind, &context.environment, context.text,
                    [&](const Scope& scope) { return open_table_function(function, scope).schema; });
}

}  // namespace stoa
