#include "functions/decimals.h"

#include <cmath>

#include "functions/lift.h"
#include "functions/number_types.h"
#include "functions/vector_tools.h"

namespace stoa {
namespace {

/// The integers that still fit in `type` after a shift to the left.
IntegerRange shiftable(int shift, const Type& type) {
  const IntegerRange range = range_of(type.physical());
  const Int128 factor = power_of_ten(shift);
  return {.lowest = range.lowest / factor, .highest = range.highest / factor};
}

Vector cut_digits(const Vector& integers, unsigned digits) {
  return visit_decimal(integers.physical(), [&]<typename T>() {
    // Constant divisors become multiplications, and these are the common ones.
    if (digits == 3) return map_rows<T>(integers, [](T value) -> T { return value / 1'000; });
    if (digits == 6) return map_rows<T>(integers, [](T value) -> T { return value / 1'000'000; });
    if (digits == 9) return map_rows<T>(integers, [](T value) -> T { return value / 1'000'000'000; });
    return map_rows<T>(integers,
                       [divisor = static_cast<T>(power_of_ten(digits))](T value) -> T { return value / divisor; });
  });
}

template <typename Float>
double scaled_whole(Float value, double factor) {
  const double nearest = std::nearbyint(value * factor);
  const bool overshoots = std::abs(static_cast<Float>(nearest / factor)) > std::abs(value);
  return overshoots ? nearest - std::copysign(1.0, value) : nearest;
}

}  // namespace

bool all_within(const Vector& integers, Int128 lowest, Int128 highest) {
  const IntegerRange own = range_of(integers.physical());
  if (lowest > own.highest || highest < own.lowest) return integers.size() == 0;
  return visit_integer(integers.physical(), [&]<typename T>() {
    const auto low = static_cast<T>(std::max(lowest, own.lowest));
    const auto high = static_cast<T>(std::min(highest, own.highest));
    T outside = 0;
    for (const T value : integers.values<T>()) outside |= static_cast<T>(value < low || value > high);
    return outside == 0;
  });
}

bool shift_can_overflow(Physical from, int shift, const Type& type) {
  const IntegerRange allowed = shiftable(std::max(shift, 0), type);
  return from == Physical::u128 || !allowed.holds(range_of(from).lowest) || !allowed.holds(range_of(from).highest);
}

Vector shift_decimal(const Vector& integers, int shift, const Type& type) {
  if (integers.is_constant()) return shift_decimal(integers.single(), shift, type).repeat(0, integers.size());
  if (shift < 0) return shift_decimal(cut_digits(integers, -shift), 0, type);
  if (shift_can_overflow(integers.physical(), shift, type)) {
    const IntegerRange allowed = shiftable(shift, type);
    if (!all_within(integers, allowed.lowest, allowed.highest)) fail_decimal_overflow(type);
  }
  Vector result = cast_numbers(integers, type.physical());
  if (shift == 0) return result;
  return visit_decimal(type.physical(), [&]<typename T>() {
    return map_rows<T>(result, [factor = static_cast<T>(power_of_ten(shift))](T value) -> T { return value * factor; });
  });
}

Vector floats_to_decimal(const Vector& floats, const Type& type) {
  const auto scale = [factor = static_cast<double>(power_of_ten(type.scale()))](auto value) {
    return scaled_whole(value, factor);
  };
  const Vector wholes =
      floats.physical() == Physical::f32 ? map_rows<float>(floats, scale) : map_rows<double>(floats, scale);
  const double limit = -static_cast<double>(range_of(type.physical()).lowest);
  if (!std::ranges::all_of(wholes.values<double>(), [&](double whole) { return std::abs(whole) < limit; })) {
    fail_decimal_overflow(type);
  }
  return cast_numbers(wholes, type.physical());
}

}  // namespace stoa
