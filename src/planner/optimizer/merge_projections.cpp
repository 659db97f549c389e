#include "planner/optimizer/optimizer.h"
#include "planner/steps.h"

namespace stoa {

// One evaluator shares subexpressions, and computes what an `if` guards only for the rows that need it.
void merge_projections(Plan& plan) {
  auto* outer = plan.as<step::Project>();
  const auto* inner = outer != nullptr ? plan.input().as<step::Project>() : nullptr;
  if (inner == nullptr) return;
  std::vector<ExpressionPtr> merged;
  for (const ExpressionPtr& expression : outer->expressions) {
    if (!merged.emplace_back(in_terms_of(expression, inner->expressions))) return;
  }
  outer->expressions = std::move(merged);
  plan.input() = Plan(std::move(plan.input().input()));
}

}  // namespace stoa
