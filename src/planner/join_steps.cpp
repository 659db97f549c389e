#include <numeric>

#include "planner/joins.h"
#include "planner/steps.h"

namespace stoa {

Plan add_join(Plan left, Plan right, step::Join step) {
  Schema schema = left.schema;
  std::ranges::copy(right.schema, std::back_inserter(schema));
  step.columns.resize(schema.size());
  std::iota(step.columns.begin(), step.columns.end(), 0);
  Plan plan{.step = std::move(step), .schema = std::move(schema)};
  plan.inputs.push_back(std::move(left));
  plan.inputs.push_back(std::move(right));
  return plan;
}

Plan mirrored(Plan join) {
  step::Join& step = *join.as<step::Join>();
  const size_t left_size = join.inputs[0].schema.size();
  const size_t right_size = join.inputs[1].schema.size();
  const auto new_place = [&](size_t column) { return column < left_size ? column + right_size : column - left_size; };
  std::swap(join.inputs[0], join.inputs[1]);
  std::swap(step.keeps_unmatched_left, step.keeps_unmatched_right);
  for (step::Join::Key& key : step.keys) std::swap(key.left, key.right);
  std::ranges::transform(step.columns, step.columns.begin(), new_place);
  for (ExpressionPtr& condition : step.conditions) {
    condition = replace_columns(condition,
                                [&](const Expression& c) { return make_column(new_place(c.column), c.type, c.name); });
  }
  return join;
}

ExpressionPtr shift_columns(const ExpressionPtr& expression, ptrdiff_t by) {
  return replace_columns(
      expression, [&](const Expression& column) { return make_column(column.column + by, column.type, column.name); });
}

JoinSide side_of(const Expression& expression, size_t left_size) {
  const std::vector<size_t> columns = used_columns(expression);
  if (columns.empty()) return JoinSide::neither;
  if (columns.back() < left_size) return JoinSide::left;
  return columns.front() >= left_size ? JoinSide::right : JoinSide::both;
}

std::optional<step::Join::Key> split_by_side(const Expression& call, size_t left_size, bool& swapped) {
  if (call.arguments.size() != 2 || !call.is_deterministic) return std::nullopt;
  swapped = side_of(*call.arguments[0], left_size) == JoinSide::right;
  const ExpressionPtr& left = call.arguments[swapped ? 1 : 0];
  const ExpressionPtr& right = call.arguments[swapped ? 0 : 1];
  if (side_of(*left, left_size) != JoinSide::left || side_of(*right, left_size) != JoinSide::right) return std::nullopt;
  return step::Join::Key{.left = left, .right = shift_columns(right, -static_cast<ptrdiff_t>(left_size))};
}

void unify(step::Join::Key& key, const BindContext& context) {
  // Nullable and LowCardinality change nothing in how values lie in memory.
  if (!key.null_matches_null && key.left->type.bare() == key.right->type.bare()) return;
  const Type type = common_type(std::array{key.left->type, key.right->type});
  key.left = make_conversion(key.left, type, Conversion::cast, context);
  key.right = make_conversion(key.right, type, Conversion::cast, context);
}

}  // namespace stoa
