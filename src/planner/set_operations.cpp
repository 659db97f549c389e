#include "planner/set_operations.h"

#include "planner/steps.h"
#include "stoa/base/settings.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

using SetKind = sql::SetOperation::Kind;
using Quantifier = sql::SetOperation::Quantifier;

/// `schema` with types that also hold the columns of all `branches`.
Schema widened(Schema schema, std::span<const Plan> branches) {
  for (size_t i = 0; i < schema.size(); ++i) {
    std::vector<Type> types = {schema[i].type};
    for (const Plan& branch : branches) {
      if (branch.schema.size() != schema.size()) {
        throw Error(ErrorCode::type_mismatch, "Queries with {} and {} columns cannot be combined", schema.size(),
                    branch.schema.size());
      }
      types.push_back(branch.schema[i].type);
    }
    schema[i].type = common_type(types);
  }
  return schema;
}

Plan add_union(std::vector<Plan> branches, const Schema& schema, const BindContext& context) {
  for (Plan& branch : branches) branch = convert_columns(std::move(branch), schema, context);
  return {.step = step::UnionAll{}, .inputs = std::move(branches), .schema = schema};
}

bool is_distinct(const sql::SetOperation& operation, const Settings& settings) {
  if (operation.quantifier != Quantifier::unspecified || operation.kind != SetKind::union_) {
    return operation.quantifier == Quantifier::distinct;
  }
  const std::string mode = to_lower(settings.union_default_mode);
  if (mode != "all" && mode != "distinct") {
    throw Error(ErrorCode::expected_all_or_distinct, "Expected ALL or DISTINCT after UNION");
  }
  return mode == "distinct";
}

/// The plans of the operands after the first.
std::vector<Plan> plan_rest(const sql::SetOperation& operation, const Scope& scope) {
  const Scope with_first = scope.inside(first_select(*operation.operands[0]), scope.bind);
  std::vector<Plan> branches;
  for (const sql::QueryPtr& operand : std::span(operation.operands).subspan(1)) {
    branches.push_back(plan_subquery(*operand, with_first));
  }
  return branches;
}

/// The recursive operands, reading the rows that `working` has now.
std::vector<Plan> plan_step(const sql::SetOperation& operation, WorkingTable& working, const Scope& outer) {
  size_t selects_left = *outer.selects_left;
  const Scope scope{.bind = outer.bind,
                    .environment = outer.environment,
                    .text = outer.text,
                    .outer = &outer,
                    .working = &working,
                    .selects_left = &selects_left,
                    .depth = outer.depth};
  return plan_rest(operation, scope);
}

}  // namespace

const sql::Select& first_select(const sql::Query& query) {
  const auto* select = query.as<sql::Select>();
  return select != nullptr ? *select : first_select(*query.as<sql::SetOperation>()->operands[0]);
}

Plan plan_set_operation(const sql::SetOperation& operation, const Scope& scope) {
  const bool distinct = is_distinct(operation, scope.bind.settings);
  Plan plan = plan_subquery(*operation.operands[0], scope);
  std::vector<Plan> branches = plan_rest(operation, scope);
  const Schema schema = widened(plan.schema, branches);
  if (operation.kind == SetKind::union_) {
    branches.insert(branches.begin(), std::move(plan));
    plan = add_union(std::move(branches), schema, scope.bind);
    return distinct ? add_distinct(std::move(plan), false) : std::move(plan);
  }
  constexpr size_t most = 500;  // Each is a step, and plans are walked by recursion.
  if (branches.size() > most) throw Error(ErrorCode::too_big_ast, "More than {} INTERSECT or EXCEPT in a row", most);
  plan = convert_columns(std::move(plan), schema, scope.bind);
  if (distinct) plan = add_distinct(std::move(plan), false);
  for (Plan& branch : branches) {
    plan = add_step(std::move(plan), step::Intersect{.except = operation.kind == SetKind::except});
    plan.inputs.push_back(convert_columns(std::move(branch), schema, scope.bind));
  }
  return plan;
}

Plan plan_recursive(const sql::CommonTable& table, const Scope& scope) {
  const auto* operation = table.query->as<sql::SetOperation>();
  if (operation == nullptr || operation->kind != SetKind::union_) return plan_subquery(*table.query, scope);
  Plan start = plan_subquery(*operation->operands[0], scope);
  WorkingTable working{.name = table.name, .schema = start.schema};
  for (size_t i = 0; i < std::min(table.column_aliases.size(), working.schema.size()); ++i) {
    working.schema[i].name = table.column_aliases[i];
  }

  // In `SELECT 1 UNION ALL SELECT n + 1`, each step would be wider than the last, up to UInt64.
  constexpr size_t most_widenings = 10;
  for (size_t i = 0; i < most_widenings; ++i) {
    const Schema wider = widened(working.schema, plan_step(*operation, working, scope));
    if (std::exchange(working.schema, wider) == wider) break;
  }
  if (!working.was_read) return plan_subquery(*table.query, scope);
  if (is_distinct(*operation, scope.bind.settings)) {
    throw Error(ErrorCode::unsupported_method, "The recursive query {} must be a UNION ALL", quoted_name(table.name));
  }

  const uint64_t most_steps = scope.bind.settings.number("max_recursive_cte_evaluation_depth");
  std::vector<Batch> steps;
  working.rows = run_now(convert_columns(std::move(start), working.schema, scope.bind), scope);
  while (working.rows.rows > 0) {
    steps.push_back(working.rows);
    if (steps.size() > most_steps) {
      // A LIMIT may end the query before it comes to this.
      const auto fail = [name = quoted_name(table.name), most_steps](QueryControl&) -> std::unique_ptr<BatchSource> {
        throw Error(ErrorCode::too_deep_recursion, "The recursive query {} takes more than {} steps", name, most_steps)
            .with_hint("The limit is the setting max_recursive_cte_evaluation_depth.");
      };
      return {.step = step::UnionAll{},
              .inputs = {plan_of_rows(table.name, working.schema, std::move(steps)),
                         {.step = step::Read{.name = table.name, .open = fail}, .schema = working.schema}},
              .schema = working.schema};
    }
    working.rows = run_now(add_union(plan_step(*operation, working, scope), working.schema, scope.bind), scope);
  }
  return plan_of_rows(table.name, working.schema, std::move(steps));
}

}  // namespace stoa
