#pragma once

#include "stoa/planner/plan.h"

namespace stoa {

/// A guess at the size of a plan's result.
struct Estimate {
  double rows = 0;

  /// The share of its tables' rows that filters leave.
  double share = 1;
};

[[nodiscard]] Estimate estimate(const Plan& plan);

}  // namespace stoa
