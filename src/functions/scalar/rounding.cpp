#include <cmath>
#include <map>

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
Vector round_numbers(const Vector& numbers, unsigned scale, int64_t digits) {
  digits = std::clamp<int64_t>(digits, INT16_MIN, INT16_MAX);
  if (numbers.physical() == Physical::f32) return round_floats<direction, float>(numbers, digits);
  if (numbers.physical() == Physical::f64) return round_floats<direction, double>(numbers, digits);
  return digits >= scale ? numbers : round_integers(direction, numbers, scale - digits);
}

/// Rounds all the rows with the same digits at once.
template <Direction direction>
Vector round_by_row(const Vector& numbers, unsigned scale, std::span<const int64_t> digits) {
  std::map<int64_t, std::vector<uint32_t>> rows_by_digits;
  for (uint32_t row = 0; row < digits.size(); ++row) rows_by_digits[digits[row]].push_back(row);
  std::vector<Vector> pieces;
  Buffer<uint32_t> places(digits.size());
  for (uint32_t next = 0; const auto& [own, rows] : rows_by_digits) {
    pieces.push_back(round_numbers<direction>(numbers.take(rows), scale, own));
    for (const uint32_t row : rows) places[row] = next++;
  }
  return Vector::concat(pieces).take(places);
}

template <Direction direction>
Binding bind_rounding(Call& call) {
  call.expect_count(1, 2);
  const Type type = call.type(0);
  call.expect(0, type.is_number(), "a number");
  if (call.size() == 2 && !call.is_constant(1)) {
    call.expect(1, call.type(1).is_integer(), "an integer");
    call.convert(1, TypeId::int64);
    return Kernel{.type = type, .run = [scale = type.scale()](Arguments arguments, size_t) {
                    return round_by_row<direction>(arguments[0].flatten(), scale,
                                                   arguments[1].flatten().values<int64_t>());
                  }};
  }
  const int64_t digits = call.size() == 2 ? call.constant_integer(1) : 0;
  if (!type.is_float() && digits >= type.scale()) return identity_kernel(type);
  const auto run = [digits, scale = type.scale()](Arguments arguments, size_t) {
    return round_numbers<direction>(arguments[0], scale, digits);
  };
  return Kernel{.type = type, .run = run, .input_count = 1};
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
