#pragma once

#include "planner/scope.h"

namespace stoa {

/// Keeps the rows that pass the conditions which the setting additional_table_filters has for any of the relation's
/// qualifiers.
void apply_table_filters(Relation& relation, const Scope& scope);

}  // namespace stoa
