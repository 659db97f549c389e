#pragma once

#include "stoa/planner/plan.h"

// Cutting a plan that is not optimized yet into what each shard does and what is left. It is cut at one step on the way
// down through the first inputs: the lowest that needs the rows of all shards.
namespace stoa {

/// Whether that way ends at shards.
[[nodiscard]] bool starts_on_shards(const Plan& plan);

/// How many steps lie above that step. Nothing if there is none.
[[nodiscard]] std::optional<size_t> find_cut(const Plan& plan);

/// Throws if the plan is not so deep.
[[nodiscard]] Plan& step_at(Plan& plan, size_t depth);

/// The input of `cut`, with as much of the step itself as a shard can do.
[[nodiscard]] Plan lower_half(Plan cut);

/// What is left of `cut`, on top of what the lower halves give.
[[nodiscard]] Plan upper_half(Plan cut, Plan lower_halves);

}  // namespace stoa
