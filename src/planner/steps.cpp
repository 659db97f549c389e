#include "planner/steps.h"

namespace stoa {

bool Plan::has_known_order() const {
  if (as<step::Scan>() != nullptr || as<step::Aggregate>() != nullptr) return false;
  return inputs.empty() || as<step::Sort>() != nullptr || std::ranges::any_of(inputs, &Plan::has_known_order);
}

std::vector<NamedExpression> columns_of(const Schema& schema) {
  std::vector<NamedExpression> columns;
  columns.reserve(schema.size());
  for (const Field& field : schema)
    columns.push_back({field.name, make_column(columns.size(), field.type, field.name)});
  return columns;
}

Plan add_step(Plan input, decltype(Plan::step) step) {
  Plan plan{.step = std::move(step), .schema = input.schema};
  plan.inputs.push_back(std::move(input));
  return plan;
}

Plan add_projection(Plan input, std::span<const NamedExpression> columns) {
  step::Project step;
  Schema schema;
  for (const auto& [name, expression] : columns) {
    step.expressions.push_back(expression);
    schema.push_back({.name = name, .type = expression->type});
  }
  Plan plan = add_step(std::move(input), std::move(step));
  plan.schema = std::move(schema);
  return plan;
}

Plan add_aggregation(Plan input, step::Aggregate step) {
  Schema schema;
  for (const ExpressionPtr& key : step.keys) schema.push_back({.name = key->name, .type = key->type});
  for (const AggregateCall& call : step.aggregates)
    schema.push_back({.name = call.name, .type = call.function->result_type()});
  Plan plan = add_step(std::move(input), std::move(step));
  plan.schema = std::move(schema);
  return plan;
}

Plan add_distinct(Plan input, bool any_order) {
  step::Aggregate by_all;
  step::Distinct in_order;
  for (const NamedExpression& column : columns_of(input.schema)) {
    by_all.keys.push_back(column.expression);
    in_order.columns.push_back(column.expression->column);
  }
  return any_order ? add_aggregation(std::move(input), std::move(by_all))
                   : add_step(std::move(input), std::move(in_order));
}

ExpressionPtr replace_columns(const ExpressionPtr& expression,
                              const std::function<ExpressionPtr(const Expression& column)>& replace) {
  return rewrite(expression, [&](const ExpressionPtr& node) {
    return node->kind == Expression::Kind::column ? replace(*node) : nullptr;
  });
}

size_t find_or_add(std::vector<ExpressionPtr>& expressions, const ExpressionPtr& wanted) {
  const auto found =
      std::ranges::find_if(expressions, [&](const ExpressionPtr& e) { return same_expression(*e, *wanted); });
  const size_t place = found - expressions.begin();
  if (place == expressions.size()) expressions.push_back(wanted);
  return place;
}

Error unsupported(std::string_view what) { return {ErrorCode::not_implemented, "{} is not supported", what}; }

}  // namespace stoa
