#include "planner/remote/plan_halves.h"

#include "planner/steps.h"
#include "stoa/functions/aggregate_state.h"

namespace stoa {
namespace {

/// A join counts, as each shard joins its rows to its own table or to one that it was sent.
bool goes_row_by_row(const Plan& plan) {
  return plan.as<step::Filter>() != nullptr || plan.as<step::Project>() != nullptr ||
         plan.as<step::ArrayJoin>() != nullptr || plan.as<step::Join>() != nullptr;
}

uint64_t rows_needed(uint64_t offset, uint64_t limit) { return limit > no_limit - offset ? no_limit : offset + limit; }

/// The shards send states. For an aggregate of distinct values they send the values, as further keys, since a state
/// that held them all could be merged by one thread only.
struct AggregateHalves {
  explicit AggregateHalves(const step::Aggregate& whole)
      : lower{.keys = whole.keys, .skip_if_empty = true}, upper(whole) {
    for (size_t i = 0; i < upper.keys.size(); ++i)
      upper.keys[i] = make_column(i, whole.keys[i]->type, whole.keys[i]->name);
    for (AggregateCall& call : upper.aggregates) {
      if (!call.distinct) continue;
      for (ExpressionPtr& argument : call.arguments)
        argument = make_column(find_or_add(lower.keys, argument), argument->type, argument->name);
    }
    for (AggregateCall& call : upper.aggregates) {
      if (call.distinct) continue;
      const ExpressionPtr state = make_column(lower.keys.size() + lower.aggregates.size(), TypeId::string, "state");
      lower.aggregates.push_back({"state of " + call.name, giving_states(call.function, state->type), call.arguments});
      call = {"merged " + call.name, taking_states(call.function, state->type), {state}};
    }
  }

  step::Aggregate lower;
  step::Aggregate upper;
};

}  // namespace

bool starts_on_shards(const Plan& plan) {
  const auto* read = plan.as<step::Read>();
  return plan.inputs.empty() ? read != nullptr && read->is_remote : starts_on_shards(plan.input());
}

std::optional<size_t> find_cut(const Plan& plan) {
  if (plan.inputs.empty()) return std::nullopt;
  if (const std::optional<size_t> below = find_cut(plan.input())) return *below + 1;
  return goes_row_by_row(plan) ? std::nullopt : std::optional<size_t>(0);
}

Plan& step_at(Plan& plan, size_t depth) {
  if (plan.inputs.empty()) throw Error(ErrorCode::incompatible_columns, "The query has another plan on this shard");
  return depth == 0 ? plan : step_at(plan.input(), depth - 1);
}

Plan lower_half(Plan cut) {
  if (const auto* aggregate = cut.as<step::Aggregate>())
    return add_aggregation(std::move(cut.input()), AggregateHalves(*aggregate).lower);
  if (auto* sort = cut.as<step::Sort>(); sort != nullptr && sort->limit != no_limit) {
    sort->limit = rows_needed(std::exchange(sort->offset, 0), sort->limit);
  } else if (auto* limit = cut.as<step::Limit>()) {
    limit->limit = rows_needed(std::exchange(limit->offset, 0), limit->limit);
  } else if (cut.as<step::Distinct>() == nullptr) {
    return std::move(cut.input());
  }
  return cut;
}

Plan upper_half(Plan cut, Plan lower_halves) {
  if (auto* aggregate = cut.as<step::Aggregate>()) *aggregate = AggregateHalves(*aggregate).upper;
  cut.input() = std::move(lower_halves);
  return cut;
}

}  // namespace stoa
