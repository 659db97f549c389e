#pragma once

#include <optional>

#include "functions/call.h"

namespace stoa {

/// Where a constant lies among the values of another type.
struct Placement {
  /// A value of that type, with no other between it and the constant.
  Value neighbour;

  /// Negative, zero or positive as the constant is below, equal to or above `neighbour`.
  int side = 0;
};

/// Places `value`, a `from` that is not NULL, among the values of the scalar type `to`. A string is read as a `to`.
/// Nothing if it has no place, as NaN and an unknown label of an Enum, or the types are not of one kind.
[[nodiscard]] std::optional<Placement> place_constant(const Value& value, const Type& from, const Type& to, Call& call);

/// Whether values of these types compare as the numbers that they are held as, times 10^-scale.
[[nodiscard]] bool compare_as_numbers(const Type& a, const Type& b);

}  // namespace stoa
