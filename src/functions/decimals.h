#pragma once

#include "stoa/columns/vector.h"

namespace stoa {

/// Integers, flat or constant, times 10^shift in the physical form of `type`, a Decimal or DateTime64.
/// A negative shift cuts digits off. Throws decimal_overflow.
[[nodiscard]] Vector shift_decimal(const Vector& integers, int shift, const Type& type);

/// Whether shift_decimal() can throw for integers of the form `from`.
[[nodiscard]] bool shift_can_overflow(Physical from, int shift, const Type& type);

/// Flat floats as `type`, a Decimal or DateTime64. The digits that a float prints as count, so 19.99 stays 19.99
/// though it lies just below; those beyond the scale are cut off. Throws decimal_overflow.
[[nodiscard]] Vector floats_to_decimal(const Vector& floats, const Type& type);

/// Whether all `integers`, flat or constant, lie from `lowest` to `highest`.
[[nodiscard]] bool all_within(const Vector& integers, Int128 lowest, Int128 highest);

}  // namespace stoa
