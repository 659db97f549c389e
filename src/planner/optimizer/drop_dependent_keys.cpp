#include "planner/optimizer/optimizer.h"
#include "planner/steps.h"

namespace stoa {

// GROUP BY ip, ip - 1 makes the same groups as GROUP BY ip, and `ip - 1` is then computed once for each.
void drop_dependent_keys(Plan& plan) {
  auto* aggregate = plan.as<step::Aggregate>();
  if (aggregate == nullptr) return;
  const auto place_of = [](std::span<const ExpressionPtr> keys, size_t column) -> size_t {
    const auto is_column = [&](const ExpressionPtr& key) {
      return key->kind == Expression::Kind::column && key->column == column;
    };
    return std::ranges::find_if(keys, is_column) - keys.begin();
  };
  const std::vector<ExpressionPtr> keys = aggregate->keys;
  const auto is_dependent = [&](const ExpressionPtr& key) {
    if (key->kind != Expression::Kind::call || !key->is_deterministic) return false;
    const std::vector<size_t> columns = used_columns(*key);
    return !columns.empty() &&
           std::ranges::all_of(columns, [&](size_t column) { return place_of(keys, column) < keys.size(); });
  };
  if (std::erase_if(aggregate->keys, is_dependent) == 0) return;

  const std::vector<ExpressionPtr> kept = aggregate->keys;
  std::vector<NamedExpression> columns = columns_of(plan.schema);
  size_t next = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    const auto as_key = [&](const Expression& column) {
      return make_column(place_of(kept, column.column), column.type, column.name);
    };
    columns[i].expression = i < keys.size() && is_dependent(keys[i])
                                ? replace_columns(keys[i], as_key)
                                : make_column(next++, plan.schema[i].type, columns[i].name);
  }
  plan = add_projection(add_aggregation(std::move(plan.input()), std::move(*aggregate)), columns);
}

}  // namespace stoa
