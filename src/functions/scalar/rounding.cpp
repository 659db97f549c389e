#include <cmath>

#include "functions/lift.h"
#include "functions/number_types.h"
#include "functions/vector_tools.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

enum class Direction : uint8_t { nearest, nearest_even, down, up, to_zero };

template <Direction direction, typename Float>
Float to_whole(Float value) {
  if constexpr (direction == Direction::down) return std::floor(value);
  if constexpr (direction == Direction::up) return std::ceil(value);
  if constexpr (direction == Direction::to_zero) return std::trunc(value);
  return std::nearbyint(value);
}

template <Direction direction, typename Float>
Vector round_floats(const Vector& floats, int64_t digits) {
  if (digits == 0) return map_rows<Float>(floats, [](Float x) { return to_whole<direction>(x); });
  constexpr int64_t most_digits = 19;
  const auto factor = static_cast<Float>(power_of_ten(std::abs(std::clamp(digits, -most_digits, most_digits))));
  if (digits < 0) {
    return map_rows<Float>(floats, [factor](Float x) { return to_whole<direction>(x / factor) * factor; });
  }
  return map_rows<Float>(floats, [factor](Float x) { return to_whole<direction>(x * factor) / factor; });
}

/// To a multiple of `step`, which is even. It wraps around at the ends of the type.
template <typename T>
T round_integer(Direction direction, T value, T step) {
  using U = std::make_unsigned_t<T>;
  const T rest = value % step;
  const T distance = rest < 0 ? -rest : rest;
  bool away_from_zero = false;
  if (direction == Direction::nearest) away_from_zero = distance >= step / 2;
  if (direction == Direction::nearest_even) {
    away_from_zero = distance > step / 2 || (distance == step / 2 && value / step % 2 != 0);
  }
  if (direction == Direction::down) away_from_zero = rest < 0;
  if (direction == Direction::up) away_from_zero = rest > 0;
  const auto inner = static_cast<U>(value - rest);
  if (!away_from_zero) return static_cast<T>(inner);
  return static_cast<T>(rest < 0 ? inner - step : inner + step);
}

Vector round_integers(Direction direction, const Vector& integers, int64_t dropped_digits) {
  return visit_integer(integers.physical(), [&]<typename T>() {
    if (dropped_digits > std::numeric_limits<T>::digits10) return constant_number<T>(0, integers.size());
    const auto step = static_cast<T>(power_of_ten(dropped_digits));
    return map_rows<T>(integers, [direction, step](T value) { return round_integer(direction, value, step); });
  });
}

template <Direction direction>
Binding bind_rounding(Call& call) {
  call.expect_count(1, 2);
  const Type type = call.type(0);
  call.expect(0, type.is_number(), "a number");
  const int64_t digits = call.size() == 2 ? std::clamp<int64_t>(call.constant_integer(1), INT16_MIN, INT16_MAX) : 0;
  const int64_t dropped_digits = type.scale() - digits;
  if (!type.is_float() && dropped_digits <= 0) return identity_kernel(type);
  return Kernel{.type = type,
                .run =
                    [digits, dropped_digits](Arguments arguments, size_t) {
                      const Vector& numbers = arguments[0];
                      if (numbers.physical() == Physical::f32) return round_floats<direction, float>(numbers, digits);
                      if (numbers.physical() == Physical::f64) return round_floats<direction, double>(numbers, digits);
                      return round_integers(direction, numbers, dropped_digits);
                    },
                .input_count = 1};
}

}  // namespace

void register_rounding(FunctionRegistry& registry) {
  registry.add({.name = "round",
                .any_case = true,
                .doc = "`round(x[, digits])`: the nearest number with that many digits after the point. Halves go to "
                       "even for floats, and else away from zero.",
                .example = {.sql = "round(3.14159, 2)", .result = "3.14"},
                .kernel = bind_rounding<Direction::nearest>});
  registry.add({.name = "roundBankers",
                .doc = "As `round`, but halves always go to the even neighbour.",
                .example = {.sql = "roundBankers(25, -1)", .result = "20"},
                .kernel = bind_rounding<Direction::nearest_even>});
  registry.add({.name = "floor",
                .any_case = true,
                .doc = "`floor(x[, digits])`: `x` rounded down.",
                .example = {.sql = "floor(-1.5)", .result = "-2"},
                .kernel = bind_rounding<Direction::down>});
  registry.add({.name = "ceil",
                .aliases = {"ceiling"},
                .any_case = true,
                .doc = "`ceil(x[, digits])`: `x` rounded up.",
                .example = {.sql = "ceil(1.21, 1)", .result = "1.3"},
                .kernel = bind_rounding<Direction::up>});
  registry.add({.name = "trunc",
                .aliases = {"truncate"},
                .any_case = true,
                .doc = "`trunc(x[, digits])`: `x` rounded towards zero.",
                .example = {.sql = "trunc(-1.5)", .result = "-1"},
                .kernel = bind_rounding<Direction::to_zero>});
}

}  // namespace stoa
