#include "planner/joins.h"
#include "planner/optimizer/optimizer.h"
#include "planner/parquet_scan.h"
#include "planner/steps.h"

namespace stoa {
namespace {

void add_condition(const ExpressionPtr& condition, Plan& plan);

/// Filters the input of a join that `condition`, on the columns of a pair, reads.
void add_to_side(const ExpressionPtr& condition, JoinSide side, Plan& join) {
  const auto left_size = std::ssize(join.inputs[0].schema);
  add_condition(side == JoinSide::left ? condition : shift_columns(condition, -left_size),
                join.inputs[side == JoinSide::left ? 0 : 1]);
}

/// What holds for a column of one `side` of a pair holds for the other side's column that the join makes equal to it.
void repeat_on_other_side(const ExpressionPtr& condition, JoinSide side, Plan& join) {
  const std::vector<size_t> columns = used_columns(*condition);
  const size_t left_size = join.inputs[0].schema.size();
  const bool is_left = side == JoinSide::left;
  for (const ExpressionPtr& equality : join.as<step::Join>()->conditions) {
    bool swapped = false;
    const auto key = equality->name == "equals" ? split_by_side(*equality, left_size, swapped) : std::nullopt;
    if (!key || key->left->kind != Expression::Kind::column || key->right->kind != Expression::Kind::column) continue;
    if (key->left->type != key->right->type || key->left->type.is_float()) continue;
    if (columns != std::vector{is_left ? key->left->column : left_size + key->right->column}) continue;
    add_condition(replace_columns(condition, [&](const Expression&) { return is_left ? key->right : key->left; }),
                  join.inputs[is_left ? 1 : 0]);
  }
}

/// For a condition on what comes out of a join.
bool absorb_in_join(const ExpressionPtr& on_output, Plan& plan) {
  step::Join& join = *plan.as<step::Join>();
  if (on_output->can_fail) return false;
  const ExpressionPtr condition = replace_columns(
      on_output, [&](const Expression& c) { return make_column(join.columns[c.column], c.type, c.name); });
  const JoinSide side = side_of(*condition, plan.inputs[0].schema.size());
  const bool may_filter =
      side == JoinSide::left
          ? !join.keeps_unmatched_right && join.matches != step::Join::Matches::one_per_key
          : side == JoinSide::right && !join.keeps_unmatched_left && join.matches == step::Join::Matches::all;
  if (!may_filter) {
    if (join.is_plain()) join.conditions.push_back(condition);
    return join.is_plain();
  }
  repeat_on_other_side(condition, side, plan);
  add_to_side(condition, side, plan);
  return true;
}

/// A condition of ON that reads one side filters that side, unless its unmatched rows are kept.
void push_join_conditions(Plan& plan) {
  step::Join& join = *plan.as<step::Join>();
  for (const ExpressionPtr& condition : std::exchange(join.conditions, {})) {
    const JoinSide side = side_of(*condition, plan.inputs[0].schema.size());
    const bool may_filter =
        side == JoinSide::left ? !join.keeps_unmatched_left : side == JoinSide::right && !join.keeps_unmatched_right;
    may_filter && !condition->can_fail ? add_to_side(condition, side, plan) : join.conditions.push_back(condition);
  }
}

/// Lets system.numbers and its like end where `condition` can no longer hold, and Parquet skip row groups.
void narrow_read(const Expression& condition, step::Read& read) {
  const ExpressionPtr* variable =
      condition.kind == Expression::Kind::call ? only_variable_argument(condition) : nullptr;
  if (variable == nullptr || (*variable)->kind != Expression::Kind::column) return;
  const AcceptedRanges* accepted = condition.function->accepted_ranges();
  if (accepted == nullptr) return;
  if (auto* scan = read.open.target<ParquetScan>()) {
    scan->request.conditions.push_back({scan->request.columns[(*variable)->column], accepted->ranges});
  } else if (read.within && (*variable)->column == 0 && !accepted->ranges.empty()) {
    read = read.within({.low = accepted->ranges.front().low, .high = accepted->ranges.back().high});
  }
}

/// Has `plan` give only the rows that meet `condition`, if it can do so below its top.
bool absorb(const ExpressionPtr& condition, Plan& plan) {
  if (auto* scan = plan.as<step::Scan>()) {
    scan->request.conditions.push_back(replace_columns(condition, [&](const Expression& column) {
      return make_column(scan->request.columns[column.column], column.type, column.name);
    }));
    return true;
  }
  if (auto* read = plan.as<step::Read>()) narrow_read(*condition, *read);
  if (plan.as<step::Join>() != nullptr) return absorb_in_join(condition, plan);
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
  } else if (const auto* fold = plan.as<step::Fold>()) {
    below = follows_from(condition, fold->keys) && !condition->can_fail ? condition : nullptr;
  } else if (plan.as<step::UnionAll>() != nullptr) {
    below = condition;
  }
  if (!below) return false;
  for (Plan& input : plan.inputs) add_condition(below, input);
  return true;
}

void add_condition(const ExpressionPtr& condition, Plan& plan) {
  if (!condition->is_deterministic || !absorb(condition, plan)) {
    plan = add_step(std::move(plan), step::Filter{condition});
  }
}

}  // namespace

void push_filters_down(Plan& plan) {
  if (plan.as<step::Join>() != nullptr) push_join_conditions(plan);
  const auto* filter = plan.as<step::Filter>();
  if (filter == nullptr) return;
  // Equalities of two columns go first, so that a join that takes them can carry the other conditions across.
  std::vector<ExpressionPtr> operands;
  ptrdiff_t equalities = 0;
  for (const ExpressionPtr& operand : split_conjunction(filter->condition)) {
    const bool goes_first = operand->name == "equals" && !operand->can_fail && used_columns(*operand).size() == 2;
    operands.insert(goes_first ? operands.begin() + equalities++ : operands.end(), operand);
  }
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
