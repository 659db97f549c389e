// The row of WITH TOTALS is planned apart from the result. It passes through the queries around its own, as long as
// they do not aggregate: their filters and limits do not touch it, and a join pairs it with the other side's.
#include "planner/totals.h"

#include "planner/clauses.h"
#include "planner/joins.h"
#include "planner/select.h"
#include "planner/set_operations.h"

namespace stoa {
namespace {

bool mentions_totals(const sql::Query& query);

/// The totals of a subquery or a named query; nothing for anything else.
std::optional<Plan> table_totals(const sql::TableExpr& table, const Scope& scope) {
  if (const auto* subquery = std::get_if<sql::Subquery>(&table.source)) return totals_of(*subquery->query, scope);
  const auto* name = std::get_if<sql::TableName>(&table.source);
  const auto named = name != nullptr && name->database.empty() ? find_named_query(name->table, scope) : std::nullopt;
  if (!named || named->table == nullptr || named->before.recursive) return std::nullopt;
  return totals_of(*named->table->query, named->before);
}

bool mentions_totals(const sql::TableExpr& table) {
  const auto* subquery = std::get_if<sql::Subquery>(&table.source);
  return subquery != nullptr && mentions_totals(*subquery->query);
}

bool mentions_totals(const sql::Query& query) {
  const auto* select = query.as<sql::Select>();
  if (select == nullptr) {
    return std::ranges::any_of(query.as<sql::SetOperation>()->operands,
                               [](const sql::QueryPtr& operand) { return mentions_totals(*operand); });
  }
  const auto in_join = [](const auto& clause) {
    const auto* join = std::get_if<sql::Join>(&clause);
    return join != nullptr && mentions_totals(join->table);
  };
  return select->with_totals || (select->from && mentions_totals(*select->from)) ||
         std::ranges::any_of(select->joins, in_join) ||
         std::ranges::any_of(select->with_tables, [](const sql::CommonTable& t) { return mentions_totals(*t.query); });
}

/// `table` with `totals` or else a row of defaults as its only row.
Relation open_totals(const sql::TableExpr& table, std::optional<Plan> totals, const Scope& scope) {
  Relation relation = open_relation(table, scope);
  if (totals) {
    relation.plan = std::move(*totals);
    return relation;
  }
  Batch defaults{.rows = 1};
  for (const Field& field : relation.plan.schema) {
    defaults.columns.push_back(Vector::constant(field.type, Value::default_of(field.type), 1));
  }
  relation.plan = plan_of_rows("totals", relation.plan.schema, {std::move(defaults)});
  return relation;
}

std::optional<Plan> pass_totals_on(const sql::Select& select, const Scope& scope) {
  if (!select.from) return std::nullopt;
  std::vector<std::optional<Plan>> totals;
  totals.push_back(table_totals(*select.from, scope));
  for (const auto& clause : select.joins) {
    const auto* join = std::get_if<sql::Join>(&clause);
    if (join == nullptr) return std::nullopt;
    totals.push_back(table_totals(join->table, scope));
  }
  if (std::ranges::none_of(totals, &std::optional<Plan>::has_value)) return std::nullopt;

  Relation relation = open_totals(*select.from, std::move(totals[0]), scope);
  for (size_t i = 0; i < select.joins.size(); ++i) {
    const auto& join = std::get<sql::Join>(select.joins[i]);
    relation =
        pair_totals(std::move(relation), open_totals(join.table, std::move(totals[i + 1]), scope), join, select, scope);
  }
  Clauses clauses = bind_clauses(select, relation, scope);
  if (clauses.aggregates) return std::nullopt;
  return build_results(std::move(relation.plan), std::move(clauses), scope.bind);
}

/// Those of the first operand that has any.
std::optional<Plan> union_totals(const sql::SetOperation& operation, const Scope& scope) {
  if (operation.kind != sql::SetOperation::Kind::union_) return std::nullopt;
  const Scope with_first = scope.inside(first_select(*operation.operands[0]), scope.bind);
  for (const sql::QueryPtr& operand : operation.operands) {
    if (std::optional<Plan> totals = totals_of(*operand, with_first)) {
      return convert_columns(std::move(*totals), plan_set_operation(operation, scope).schema, scope.bind);
    }
  }
  return std::nullopt;
}

}  // namespace

bool may_have_totals(const sql::Query& query) { return mentions_totals(query); }

std::optional<Plan> totals_of(const sql::Query& query, const Scope& outer) {
  const auto* select = query.as<sql::Select>();
  if (select == nullptr) return union_totals(*query.as<sql::SetOperation>(), outer);
  const SelectScope inner(*select, outer);
  return select->with_totals ? plan_select(*select, SelectPart::totals, inner.scope())
                             : pass_totals_on(*select, inner.scope());
}

}  // namespace stoa
