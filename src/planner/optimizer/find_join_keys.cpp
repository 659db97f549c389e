#include "planner/joins.h"
#include "planner/optimizer/optimizer.h"

namespace stoa {
namespace {

std::optional<step::Join::Key> as_key(const Expression& condition, size_t left_size, const BindContext& context) {
  const bool null_matches_null = condition.name == "isNotDistinctFrom";
  if (condition.kind != Expression::Kind::call || (condition.name != "equals" && !null_matches_null)) {
    return std::nullopt;
  }
  bool swapped = false;
  std::optional<step::Join::Key> key = split_by_side(condition, left_size, swapped);
  if (!key) return std::nullopt;
  key->null_matches_null = null_matches_null;
  try {
    unify(*key, context);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_common_type) throw;
    return std::nullopt;  // They can still be compared, pair by pair.
  }
  return key;
}

}  // namespace

void find_join_keys(Plan& plan, const BindContext& context) {
  auto* join = plan.as<step::Join>();
  if (join == nullptr) return;
  for (const ExpressionPtr& condition : std::exchange(join->conditions, {})) {
    if (auto key = as_key(*condition, plan.inputs[0].schema.size(), context)) {
      join->keys.push_back(std::move(*key));
    } else {
      join->conditions.push_back(condition);
    }
  }
}

}  // namespace stoa
