#pragma once

#include "stoa/planner/plan.h"

namespace stoa {

/// Rewrites `plan` into one that gives the same result sooner.
void optimize(Plan& plan, const BindContext& context);

// The passes, a file each.

/// Moves conditions towards the tables, and into their scans.
void push_filters_down(Plan& plan);

/// Groups by fewer keys where some follow from the others.
void drop_dependent_keys(Plan& plan);

/// Chooses the order of inner joins, and which side of each join is held in memory. Walks the plan itself.
void order_joins(Plan& plan);

/// Has an aggregation of a table merge the states in one of its projections.
void use_aggregating_projections(Plan& plan);

/// Has a scan read the projection whose order prunes best. Requires: it has no unused columns.
void use_sorting_projections(Plan& plan);

/// Has scans read a JSON path or a member of a tuple instead of its whole column.
void read_column_parts(Plan& plan);

/// Turns the equalities between the sides of a join into its keys.
void find_join_keys(Plan& plan, const BindContext& context);

/// Joins partial sums instead of their rows. Requires: the joins have their keys.
void aggregate_before_join(Plan& plan, const BindContext& context);

/// Makes one projection of two.
void merge_projections(Plan& plan);

/// Drops the columns and aggregates that nothing uses.
void drop_unused_columns(Plan& plan);

}  // namespace stoa
