#include "planner/optimizer/estimate.h"

namespace stoa {
namespace {

Estimate filtered(const Estimate& before, const Expression& condition) {
  const double kept = condition.name == "equals" ? 0.1 : 0.4;
  return {.rows = before.rows * kept, .share = before.share * kept};
}

}  // namespace

Estimate estimate(const Plan& plan) {
  Estimate result;
  if (const auto* scan = plan.as<step::Scan>()) {
    for (const PartPtr& part : scan->request.parts) result.rows += static_cast<double>(part->size().rows);
    for (const ExpressionPtr& condition : scan->request.conditions) result = filtered(result, *condition);
    return result;
  }
  if (const auto* read = plan.as<step::Read>()) return {.rows = static_cast<double>(read->expected_rows)};
  for (const Plan& input : plan.inputs) {
    const Estimate of_input = estimate(input);
    result = {
        .rows = plan.as<step::Join>() != nullptr ? std::max(result.rows, of_input.rows) : result.rows + of_input.rows,
        .share = result.share * of_input.share};
  }
  if (const auto* filter = plan.as<step::Filter>()) return filtered(result, *filter->condition);
  if (const auto* aggregate = plan.as<step::Aggregate>()) result.rows = aggregate->keys.empty() ? 1 : result.rows / 10;
  if (const auto* limit = plan.as<step::Limit>()) {
    result.rows = std::min(result.rows, static_cast<double>(limit->limit));
  }
  if (const auto* sort = plan.as<step::Sort>()) result.rows = std::min(result.rows, static_cast<double>(sort->limit));
  return result;
}

}  // namespace stoa
