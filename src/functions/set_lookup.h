#pragma once

#include <functional>
#include <optional>

#include "stoa/functions/function.h"

namespace stoa {

/// Gives 1 for the rows of a flat vector that are in some set, else 0.
using SetLookup = std::function<Vector(const Vector&)>;

// For both, `members` are flat and distinct, and none is NULL.

[[nodiscard]] SetLookup make_set_lookup(const Type& type, const Vector& members);

/// Where a value is among `members`, or with `negated` where it is not. Requires: they are integers or strings.
[[nodiscard]] std::optional<AcceptedRanges> set_ranges(const Vector& members, bool negated);

}  // namespace stoa
