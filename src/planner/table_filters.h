#pragma once

#include "planner/scope.h"

namespace stoa {

/// Keeps the rows that pass the conditions which the setting additional_table_filters has for any of the relation's
/// qualifiers.
void apply_table_filters(Relation& relation, const Scope& scope);

/// Keeps the rows that the reader's policies allow, and has the columns that it may not read refuse that.
void apply_limits(Relation& relation, const TableLimits& limits, const Scope& scope);

}  // namespace stoa
