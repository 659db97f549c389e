#include "planner/optimizer/optimizer.h"
#include "planner/steps.h"

namespace stoa {
namespace {

/// A condition is not pushed through a step that would make it larger than this.
constexpr size_t largest_pushed_size = 1000;

void split_conjunction(const ExpressionPtr& condition, std::vector<ExpressionPtr>& operands) {
  if (condition->kind != Expression::Kind::call || condition->function->logical_role() != LogicalRole::conjunction) {
    operands.push_back(condition);
    return;
  }
  for (const ExpressionPtr& operand : condition->arguments) split_conjunction(operand, operands);
}

/// `condition` on the input of a step whose first columns are `expressions`; null if it cannot be put so.
ExpressionPtr in_terms_of(const ExpressionPtr& condition, std::span<const ExpressionPtr> expressions) {
  for (const size_t column : used_columns(*condition)) {
    if (column >= expressions.size() || !expressions[column]->is_deterministic) return nullptr;
    if (expressions[column]->size > 1 && size_t{expressions[column]->size} * condition->size > largest_pushed_size)
      return nullptr;
  }
  return replace_columns(condition, [&](const Expression& column) { return expressions[column.column]; });
}

void add_condition(const ExpressionPtr& condition, Plan& plan);

/// Has `plan` give only the rows that meet `condition`, if it can do so below its top.
bool absorb(const ExpressionPtr& condition, Plan& plan) {
  if (auto* scan = plan.as<step::Scan>()) {
    scan->request.conditions.push_back(replace_columns(condition, [&](const Expression& column) {
      return make_column(scan->request.columns[column.column], column.type, column.name);
    }));
    return true;
  }
  // What can fail must not see rows that a filter removes.
  if (plan.as<step::Filter>() != nullptr) return !condition->can_fail && absorb(condition, plan.input());

  ExpressionPtr below;
  if (const auto* project = plan.as<step::Project>()) {
    below = in_terms_of(condition, project->expressions);
  } else if (const auto* aggregate = plan.as<step::Aggregate>()) {
    below = aggregate->keys.empty() ? nullptr : in_terms_of(condition, aggregate->keys);
  } else if (const auto* sort = plan.as<step::Sort>()) {
    below = sort->offset == 0 && sort->limit == no_limit ? condition : nullptr;
  } else if (const auto* join = plan.as<step::ArrayJoin>()) {
    const bool reads_elements = std::ranges::any_of(
        used_columns(*condition), [&](size_t column) { return std::ranges::count(join->columns, column) > 0; });
    below = reads_elements || condition->can_fail ? nullptr : condition;
  } else if (plan.as<step::UnionAll>() != nullptr) {
    below = condition;
  }
  if (!below) return false;
  for (Plan& input : plan.inputs) add_condition(below, input);
  return true;
}

void add_condition(const ExpressionPtr& condition, Plan& plan) {
  if (!condition->is_deterministic || !absorb(condition, plan))
    plan = add_step(std::move(plan), step::Filter{condition});
}

}  // namespace

void push_filters_down(Plan& plan) {
  const auto* filter = plan.as<step::Filter>();
  if (filter == nullptr) return;
  constexpr size_t most_operands = 200;  // Each may become a step, and plans are walked by recursion.
  std::vector<ExpressionPtr> operands;
  split_conjunction(filter->condition, operands);
  if (operands.size() > most_operands) operands = {filter->condition};

  Plan input = std::move(plan.input());
  for (const ExpressionPtr& operand : operands) {
    if (operand->kind != Expression::Kind::constant) {
      add_condition(operand, input);
    } else if (operand->value.is_null() || operand->value.as<double>() == 0) {
      input = add_step(std::move(input), step::Limit{.limit = 0});
    }
  }
  plan = std::move(input);
}

}  // namespace stoa
