#include "stoa/planner/planner.h"

#include "planner/binder.h"
#include "planner/optimizer/optimizer.h"
#include "planner/select.h"
#include "planner/table_functions.h"
#include "stoa/base/settings.h"

namespace stoa {
namespace {

constexpr size_t most_selects = 10'000;

/// Plans `select` under its own SETTINGS. Those of the outermost SELECT are in force already.
Plan plan_with_settings(const sql::Select& select, const Scope& outer) {
  if (select.settings.empty()) return plan_select(select, outer.inside(select, outer.bind));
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
  return plan_select(select, outer.inside(select, context));
}

/// Converts the columns of all `branches` to common types.
Plan add_union(std::vector<Plan> branches, const BindContext& context) {
  Schema schema = branches[0].schema;
  for (size_t i = 0; i < schema.size(); ++i) {
    std::vector<Type> types;
    for (const Plan& branch : branches) {
      if (branch.schema.size() != schema.size()) {
        throw Error(ErrorCode::type_mismatch, "The queries of a UNION have {} and {} columns", schema.size(),
                    branch.schema.size());
      }
      types.push_back(branch.schema[i].type);
    }
    schema[i].type = common_type(types);
  }
  for (Plan& branch : branches) {
    std::vector<NamedExpression> columns = columns_of(branch.schema);
    for (size_t i = 0; i < schema.size(); ++i) {
      columns[i].expression = make_conversion(columns[i].expression, schema[i].type, Conversion::cast, context);
    }
    branch = add_projection(std::move(branch), columns);
  }
  return {.step = step::UnionAll{}, .inputs = std::move(branches), .schema = std::move(schema)};
}

const sql::Select& first_select(const sql::Query& query) {
  const auto* select = query.as<sql::Select>();
  return select != nullptr ? *select : first_select(*query.as<sql::SetOperation>()->operands[0]);
}

Plan plan_set_operation(const sql::SetOperation& operation, const Scope& scope) {
  using Quantifier = sql::SetOperation::Quantifier;
  if (operation.kind != sql::SetOperation::Kind::union_) throw unsupported("INTERSECT or EXCEPT");
  if (operation.quantifier == Quantifier::unspecified) {
    throw Error(ErrorCode::expected_all_or_distinct, "Expected ALL or DISTINCT after UNION");
  }
  const Scope with_first = scope.inside(first_select(*operation.operands[0]), scope.bind);
  std::vector<Plan> branches;
  for (const sql::QueryPtr& operand : operation.operands)
    branches.push_back(plan_subquery(*operand, branches.empty() ? scope : with_first));
  Plan all = add_union(std::move(branches), scope.bind);
  return operation.quantifier == Quantifier::distinct ? add_distinct(std::move(all), false) : std::move(all);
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
  return select != nullptr ? plan_with_settings(*select, scope)
                           : plan_set_operation(*query.as<sql::SetOperation>(), scope);
}

Plan plan_query(const sql::Query& query, const PlanContext& context) {
  Plan plan = with_scope(context.bind, &context.environment, context.text,
                         [&](const Scope& scope) { return plan_subquery(query, scope); });
  optimize(plan, context.bind.settings);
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
