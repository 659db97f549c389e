#include "planner/optimizer/optimizer.h"

#include "stoa/base/settings.h"

namespace stoa {
namespace {

/// Applies `pass` to each step, inputs first.
void bottom_up(Plan& plan, const std::function<void(Plan&)>& pass) {
  for (Plan& input : plan.inputs) bottom_up(input, pass);
  pass(plan);
}

}  // namespace

void optimize(Plan& plan, const BindContext& context) {
  const Schema schema = plan.schema;
  const bool optimizes = context.settings.query_plan_enable_optimizations;
  const bool uses_projections = optimizes && context.settings.optimize_use_projections;
  if (optimizes) {
    bottom_up(plan, drop_dependent_keys);
    bottom_up(plan, push_filters_down);
    if (uses_projections) bottom_up(plan, use_aggregating_projections);
    order_joins(plan);
    bottom_up(plan, read_column_parts);
  }
  bottom_up(plan, [&](Plan& step) { find_join_keys(step, context); });
  drop_unused_columns(plan);
  if (optimizes) {
    bottom_up(plan, merge_projections);
    bottom_up(plan, [&](Plan& step) { aggregate_before_join(step, context); });
  }
  if (uses_projections) bottom_up(plan, use_sorting_projections);
  STOA_ASSERT(std::ranges::equal(plan.schema, schema, {}, &Field::type, &Field::type));
  plan.schema = schema;
}

}  // namespace stoa
