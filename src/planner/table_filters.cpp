#include "planner/table_filters.h"

#include "planner/binder.h"
#include "stoa/base/settings.h"
#include "stoa/columns/value_text.h"
#include "stoa/sql/parser.h"

namespace stoa {
namespace {

void apply_filter(Relation& relation, const std::string& text, Scope scope) {
  scope.text = text;
  const sql::ExprPtr parsed = sql::parse_expression(text, {.max_parser_depth = scope.bind.settings.max_parser_depth});
  const ExpressionPtr condition = QueryBinder(relation, scope).bind_row_expression(*parsed, "a table's filter");
  // This checks its type too.
  const ExpressionPtr holds = make_call("and", {condition, make_constant(1, TypeId::uint8)}, scope.bind);
  relation.plan = add_step(std::move(relation.plan), step::Filter{holds});
}

}  // namespace

void apply_table_filters(Relation& relation, const Scope& scope) {
  const SettingDescription setting = scope.bind.settings.describe("additional_table_filters");
  if (!setting.changed || setting.value.empty()) return;
  const Value filters = value_from_text(Type::map(TypeId::string, TypeId::string), setting.value);
  for (const Value& filter : filters.list()) {
    if (std::ranges::count(relation.qualifiers, filter.list()[0].text()) == 0) continue;
    apply_filter(relation, filter.list()[1].text(), scope);
  }
}

}  // namespace stoa
