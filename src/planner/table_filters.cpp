#include "planner/table_filters.h"

#include <ranges>

#include "planner/binder.h"
#include "planner/steps.h"
#include "stoa/base/settings.h"
#include "stoa/columns/value_text.h"
#include "stoa/sql/from_settings.h"
#include "stoa/sql/parser.h"

namespace stoa {
namespace {

void apply_filter(Relation& relation, const sql::Expr& filter, const Scope& scope) {
  const ExpressionPtr condition = QueryBinder(relation, scope).bind_row_expression(filter, "a table's filter");
  // This checks its type too.
  const ExpressionPtr holds = make_call("and", {condition, make_constant(1, TypeId::uint8)}, scope.bind);
  relation.plan = add_step(std::move(relation.plan), step::Filter{holds});
}

}  // namespace

void apply_table_filters(Relation& relation, const Scope& scope) {
  const std::string_view setting = scope.bind.settings.text("additional_table_filters");
  if (setting == "{}" || setting.empty()) return;
  const Value filters = value_from_text(Type::map(TypeId::string, TypeId::string), setting);
  for (const Value& filter : filters.list()) {
    if (std::ranges::count(relation.qualifiers, filter.list()[0].text()) == 0) continue;
    Scope inner = scope;
    inner.text = filter.list()[1].text();
    apply_filter(relation, *sql::parse_expression(inner.text, sql::options_from(scope.bind.settings)), inner);
  }
}

void apply_limits(Relation& relation, const TableLimits& limits, const Scope& scope) {
  for (const auto& [condition, bind, environment] : limits.filters) {
    apply_filter(relation, *condition,
                 {.bind = *bind, .environment = environment, .selects_left = scope.selects_left, .depth = scope.depth});
  }
  if (!limits.refusal) return;
  // An ALIAS column that may be read can be computed from one that may not.
  std::vector<std::optional<Error>> refusals;
  std::vector<ExpressionPtr> values;
  QueryBinder binder(relation, scope);
  for (const SourceColumn& column : relation.columns) {
    // Virtual columns come last. The names of parts and partitions tell of the values in them.
    const auto refused = std::ranges::find_if(refusals, &std::optional<Error>::has_value);
    const bool tells_of_others = column.is_virtual && !column.computed && refused != refusals.end();
    refusals.push_back(tells_of_others ? *refused : column.is_virtual ? std::nullopt : limits.refusal(column.name));
    values.push_back(refusals.back() ? make_constant(Value::default_of(column.type), column.type)
                                     : binder.bind_column(column));
  }
  const std::vector<size_t> positions = append_columns(relation.plan, values);
  for (auto&& [column, position, refusal] : std::views::zip(relation.columns, positions, refusals)) {
    if (refusal) column.refusal = std::make_shared<const Error>(std::move(*refusal));
    if (column.is_virtual && column.computed) continue;
    column.position = position;
    column.computed = nullptr;
  }
}

}  // namespace stoa
