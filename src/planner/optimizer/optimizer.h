#pragma once

#include "stoa/planner/plan.h"

namespace stoa {

/// Rewrites `plan` into one that gives the same result sooner.
void optimize(Plan& plan, const Settings& settings);

// The passes, a file each.

/// Moves conditions towards the tables, and into their scans.
void push_filters_down(Plan& plan);

/// Groups by fewer keys where some follow from the others.
void drop_dependent_keys(Plan& plan);

/// Drops the columns and aggregates that nothing uses.
void drop_unused_columns(Plan& plan);

}  // namespace stoa
