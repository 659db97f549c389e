#include "planner/steps.h"

#include "stoa/columns/builder.h"
#include "stoa/functions/placeholder.h"

namespace stoa {

bool Plan::has_known_order() const {
  if (as<step::Scan>() != nullptr || as<step::Aggregate>() != nullptr) return false;
  if (const auto* read = as<step::Read>()) return !read->is_remote;
  return inputs.empty() || as<step::Sort>() != nullptr || as<step::Window>() != nullptr ||
         std::ranges::any_of(inputs, &Plan::has_known_order);
}

Batch concat_or_empty(std::span<const Batch> batches, const Schema& schema) {
  if (!batches.empty()) return Batch::concat(batches);
  Batch empty;
  for (const Field& field : schema) empty.columns.push_back(make_vector(field.type, {}));
  return empty;
}

std::vector<NamedExpression> columns_of(const Schema& schema) {
  std::vector<NamedExpression> columns;
  columns.reserve(schema.size());
  for (const Field& field : schema) {
    columns.push_back({field.name, make_column(columns.size(), field.type, field.name)});
  }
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
  for (const AggregateCall& call : step.aggregates) {
    schema.push_back({.name = call.name, .type = call.function->result_type()});
  }
  Plan plan = add_step(std::move(input), std::move(step));
  plan.schema = std::move(schema);
  return plan;
}

std::vector<size_t> append_columns(Plan& plan, std::span<const ExpressionPtr> expressions) {
  std::vector<NamedExpression> columns = columns_of(plan.schema);
  std::vector<size_t> places;
  for (const ExpressionPtr& expression : expressions) {
    const bool is_column = expression->kind == Expression::Kind::column;
    places.push_back(is_column ? expression->column : columns.size());
    if (!is_column) columns.push_back({.name = expression->name, .expression = expression});
  }
  if (columns.size() > plan.schema.size()) plan = add_projection(std::move(plan), columns);
  return places;
}

size_t append_elements(Plan& plan, std::span<const ExpressionPtr> arrays, step::ArrayJoin step) {
  std::vector<NamedExpression> columns = columns_of(plan.schema);

  for (const ExpressionPtr& array : arrays) {
    step.columns.push_back(columns.size());
    columns.push_back({.name = array->name, .expression = array});
  }
  plan = add_step(add_projection(std::move(plan), columns), step);
  for (const size_t column : step.columns) plan.schema[column].type = Type(plan.schema[column].type.element());
  return step.columns.at(0);
}

void for_each_scan(Plan& plan, const std::function<void(step::Scan&)>& visit) {
  if (auto* scan = plan.as<step::Scan>()) visit(*scan);
  for (Plan& input : plan.inputs) for_each_scan(input, visit);
}

Plan scan_of_all_columns(step::Scan scan) {
  Schema schema;
  scan.request.columns.clear();
  for (const StoredColumn& column : scan.request.layout->columns) {
    scan.request.columns.push_back(schema.size());
    schema.push_back({.name = column.name, .type = column.type});
  }
  return {.step = std::move(scan), .schema = std::move(schema)};
}

bool same_aggregate(const AggregateCall& a, const AggregateCall& b) {
  return a.name == b.name && a.distinct == b.distinct &&
         std::ranges::equal(a.arguments, b.arguments,
                            [](const auto& x, const auto& y) { return same_expression(*x, *y); });
}

Plan plan_of_rows(std::string name, Schema schema, std::vector<Batch> rows) {
  auto open = [rows = std::move(rows)](QueryControl& /*control*/) { return source_of(rows); };
  return {.step = step::Read{.name = std::move(name), .open = std::move(open)}, .schema = std::move(schema)};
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

ExpressionPtr in_terms_of(const ExpressionPtr& expression, std::span<const ExpressionPtr> expressions) {
  constexpr size_t largest_size = 1000;
  for (const size_t column : used_columns(*expression)) {
    if (column >= expressions.size() || !expressions[column]->is_deterministic) return nullptr;
    if (expressions[column]->size > 1 && size_t{expressions[column]->size} * expression->size > largest_size) {
      return nullptr;
    }
  }
  return replace_columns(expression, [&](const Expression& column) { return expressions[column.column]; });
}

size_t find_or_add(std::vector<ExpressionPtr>& expressions, const ExpressionPtr& wanted) {
  const auto found =
      std::ranges::find_if(expressions, [&](const ExpressionPtr& e) { return same_expression(*e, *wanted); });
  const size_t place = found - expressions.begin();
  if (place == expressions.size()) expressions.push_back(wanted);
  return place;
}

void find_placeholders(const ExpressionPtr& expression, const std::function<bool(const Expression&)>& wanted,
                       std::vector<ExpressionPtr>& found) {
  if (expression->is_deterministic) return;
  for (const ExpressionPtr& argument : expression->arguments) find_placeholders(argument, wanted, found);
  if (is_placeholder(*expression) && wanted(*expression)) find_or_add(found, expression);
}

std::vector<ExpressionPtr> split_conjunction(const ExpressionPtr& condition) {
  constexpr size_t most_operands = 200;  // Each may become a step, and plans are walked by recursion.
  if (condition->kind != Expression::Kind::call || condition->function->logical_role() != LogicalRole::conjunction) {
    return {condition};
  }
  std::vector<ExpressionPtr> operands;
  for (const ExpressionPtr& operand : condition->arguments) {
    std::ranges::move(split_conjunction(operand), std::back_inserter(operands));
  }
  return operands.size() > most_operands ? std::vector{condition} : operands;
}

Plan convert_columns(Plan plan, const Schema& schema, const BindContext& context) {
  std::vector<NamedExpression> columns = columns_of(plan.schema);
  for (size_t i = 0; i < schema.size(); ++i) {
    columns[i] = {schema[i].name, make_conversion(columns[i].expression, schema[i].type, Conversion::cast, context)};
  }
  return add_projection(std::move(plan), columns);
}

Error unsupported(std::string_view what) { return {ErrorCode::not_implemented, "{} is not supported", what}; }

}  // namespace stoa
