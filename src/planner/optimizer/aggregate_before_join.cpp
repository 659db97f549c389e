// Where many left rows share a join key, summing them first leaves the join one row for each key:
//   SELECT p.category, sum(o.total) FROM orders o JOIN products p USING (product_id) GROUP BY p.category
// sums by product_id, joins those sums, and sums them again. A partial sum that matches twice counts twice, as its
// rows would have.
#include "planner/joins.h"
#include "planner/optimizer/estimate.h"
#include "planner/optimizer/optimizer.h"
#include "planner/steps.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

constexpr double least_left_rows = 100'000;

/// The right input's rows stand for the number of keys.
constexpr double least_rows_per_key = 8;

/// The aggregate that puts the results of `call` together, or nothing.
std::string_view combining_function(const AggregateCall& call) {
  const std::string name = to_lower(call.name);
  if (call.distinct) return "";
  if (name == "count" || name == "countif" || name == "sum" || name == "sumif") return "sum";
  if (name == "min") return "min";
  return name == "max" ? "max" : "";
}

bool is_worthwhile(const Plan& join) {
  const step::Join& step = *join.as<step::Join>();
  const bool treats_left_rows_alike = step.matches != step::Join::Matches::one_per_key && !step.nearest;
  if (!treats_left_rows_alike || step.keeps_unmatched_right || step.keys.empty() || !step.conditions.empty())
    return false;
  const Estimate left = estimate(join.inputs[0]);
  const Estimate right = estimate(join.inputs[1]);
  // A filtered right input drops most left rows, which is cheaper than summing them.
  return left.rows >= least_left_rows && left.rows >= least_rows_per_key * right.rows && right.share == 1;
}

}  // namespace

void aggregate_before_join(Plan& plan, const BindContext& context) {
  const auto* aggregate = plan.as<step::Aggregate>();
  if (aggregate == nullptr) return;
  const auto* project = plan.input().as<step::Project>();
  Plan& joined = project != nullptr ? plan.input().input() : plan.input();
  if (joined.as<step::Join>() == nullptr || !is_worthwhile(joined)) return;
  step::Join join = *joined.as<step::Join>();
  const size_t left_size = joined.inputs[0].schema.size();

  // Null unless `expression` reads no other side than `side`.
  const auto on_pair = [&](const ExpressionPtr& expression, JoinSide side) -> ExpressionPtr {
    const ExpressionPtr below = project != nullptr ? in_terms_of(expression, project->expressions) : expression;
    if (!below || !below->is_deterministic) return nullptr;
    ExpressionPtr paired = replace_columns(
        below, [&](const Expression& c) { return make_column(join.columns[c.column], c.type, c.name); });
    const JoinSide read = side_of(*paired, left_size);
    return read == side || read == JoinSide::neither ? paired : nullptr;
  };

  step::Aggregate partial{.aggregates = aggregate->aggregates};
  for (AggregateCall& call : partial.aggregates) {
    if (combining_function(call).empty()) return;
    for (ExpressionPtr& argument : call.arguments) {
      argument = on_pair(argument, JoinSide::left);
      if (!argument || argument->can_fail) return;
    }
  }
  for (step::Join::Key& key : join.keys) {
    if (!key.left->is_deterministic) return;
    key.left = make_column(find_or_add(partial.keys, key.left), key.left->type, key.left->name);
  }
  const size_t partial_size = partial.keys.size() + partial.aggregates.size();

  step::Aggregate whole{.skip_if_empty = aggregate->skip_if_empty};
  for (const ExpressionPtr& key : aggregate->keys) {
    const ExpressionPtr paired = on_pair(key, JoinSide::right);
    if (!paired) return;
    whole.keys.push_back(shift_columns(paired, static_cast<ptrdiff_t>(partial_size - left_size)));
  }
  for (const AggregateCall& call : partial.aggregates) {
    const Type type = call.function->result_type();
    const ExpressionPtr column = make_column(partial.keys.size() + whole.aggregates.size(), type, call.name);
    whole.aggregates.push_back(make_aggregate(combining_function(call), {}, {column}, context));
    if (whole.aggregates.back().function->result_type() != type) return;
  }
  Plan sums = add_aggregation(std::move(joined.inputs[0]), std::move(partial));
  Plan result =
      add_aggregation(add_join(std::move(sums), std::move(joined.inputs[1]), std::move(join)), std::move(whole));
  result.schema = plan.schema;
  plan = std::move(result);
}

}  // namespace stoa
