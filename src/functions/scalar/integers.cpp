// Divisors, powers, digits and buckets.
#include <cmath>
#include <numeric>

#include "columns/digits.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/number_types.h"
#include "functions/scalar/composition.h"
#include "functions/vector_tools.h"

namespace stoa {
namespace {

uint64_t common_divisor(uint64_t a, uint64_t b) {
  if (a == 0 || b == 0) throw Error(ErrorCode::illegal_division, "Division by zero");
  return std::gcd(a, b);
}

uint64_t common_multiple(uint64_t a, uint64_t b) { return a / common_divisor(a, b) * b; }

template <uint64_t (*function)(uint64_t, uint64_t)>
Binding bind_divisibility(Call& call) {
  call.expect_count(2);
  const Type type = integer_type(next_width(std::max(width_of(call.type(0)), width_of(call.type(1)))),
                                 has_sign(call.type(0)) || has_sign(call.type(1)));
  for (size_t i = 0; i < 2; ++i) {
    call.expect(i, call.type(i).is_integer() && width_of(call.type(i)) <= 8, "an integer of at most 64 bits");
    call.arguments()[i] = call.call("abs", {call.argument(i)});
    call.convert(i, TypeId::uint64);
  }
  const auto run = [physical = type.physical()](Arguments arguments, size_t) {
    return cast_numbers(map_rows<uint64_t, uint64_t>(arguments[0], arguments[1], function), physical);
  };
  return Kernel{.type = type, .run = run, .can_fail = true};
}

uint64_t integer_exp2(double x) noexcept {
  if (x >= 64) return UINT64_MAX;
  return x >= 0 ? uint64_t{1} << static_cast<int>(x) : 0;
}

uint64_t integer_exp10(double x) noexcept {
  if (x >= 20) return UINT64_MAX;
  return x >= 0 ? static_cast<uint64_t>(integer_powers_of_ten[static_cast<int>(x)]) : 0;
}

uint64_t factorial(int64_t n) {
  if (n > 20) throw Error(ErrorCode::bad_arguments, "The factorial of {} does not fit in UInt64: 20 is the most", n);
  static constexpr auto products = [] {
    std::array<uint64_t, 21> table = {1};
    for (size_t i = 1; i < table.size(); ++i) table[i] = i * table[i - 1];
    return table;
  }();
  return products[std::max<int64_t>(n, 0)];
}

Binding bind_count_digits(Call& call) {
  call.expect_count(1);
  call.expect(0, call.type(0).is_integer() || call.type(0).is_decimal(), "an integer or a Decimal");
  return Kernel{.type = TypeId::uint8, .run = [](Arguments arguments, size_t) {
                  return visit_integer(arguments[0].physical(), [&]<typename T>() {
                    return map_rows<T>(arguments[0], [](T value) {
                      uint8_t digits = 1;
                      while ((value /= 10) != 0) ++digits;
                      return digits;
                    });
                  });
                }};
}

Binding bind_decimal_overflow(Call& call) {
  call.expect_count(1, 2);
  call.expect(0, call.type(0).is_decimal(), "a Decimal");
  const int64_t precision = call.size() == 2 ? call.constant_integer(1) : call.type(0).precision();
  const auto run = [precision](Arguments arguments, size_t rows) {
    return visit_integer(arguments[0].physical(), [&]<typename T>() {
      if (precision < 1 || precision > std::numeric_limits<T>::digits10)
        return constant_number<uint8_t>(precision < 1, rows);
      return map_rows<T>(arguments[0], [bound = static_cast<T>(power_of_ten(precision))](T value) {
        return value >= bound || value <= -bound;
      });
    });
  };
  return Kernel{.type = TypeId::uint8, .run = run, .input_count = 1};
}

/// The mean of the arguments that are not NULL, in their common type.
Binding bind_midpoint(Call& call) {
  call.expect_count(1, SIZE_MAX);
  const Type type = common_type(call.types());
  call.expect(
      0,
      is_number(type.physical()) && (type.is_number() || type.is_date() || type.is_datetime()) && width_of(type) <= 8,
      "a number of at most 64 bits, a date or a time");
  const Type plain = Type::of(type.physical()).with_nullable(type.nullable());
  const auto as = [&](const ExpressionPtr& value, const Type& other) {
    return call.sibling("sameBits", {value}, NullHandling::propagate).bind([&](Call&) -> Binding {
      return identity_kernel(other.bare());
    });
  };
  const Type wide = type.is_float() ? TypeId::float64 : TypeId::int128;
  ExpressionPtr sum = make_constant(Value::default_of(wide), wide);
  ExpressionPtr count = small_constant(0);
  const ExpressionPtr zero = sum;
  for (const ExpressionPtr& argument : call.arguments()) {
    const ExpressionPtr number = call.cast(as(call.cast(argument, type), plain), wide.with_nullable(type.nullable()));
    sum = call.call("plus", {sum, call.call("ifNull", {number, zero})});
    count = call.call("plus", {count, call.call("isNotNull", {argument})});
  }
  const std::string divide =
      fmt::format("{}{}", type.is_float() ? "divide" : "intDiv", type.nullable() ? "OrNull" : "");
  return as(call.cast(call.call(divide, {sum, count}), plain), type);
}

double power_of_two_below(double x) noexcept { return x > 0 ? std::exp2(std::logb(x)) : 0; }
uint64_t highest_bit(uint64_t x) noexcept { return std::bit_floor(x); }

Binding bind_round_to_exp2(Call& call) {
  call.expect_count(1);
  const Type type = call.type(0);
  call.expect(0, type.is_float() || (type.is_integer() && width_of(type) <= 8), "a number of at most 64 bits");
  const ExpressionPtr positive =
      call.call("greatest", {call.argument(0), make_constant(Value::default_of(type), type)});
  const ExpressionPtr power = call.sibling(call.name(), {positive}, NullHandling::propagate)
                                  .bind(type.is_float() ? lift<power_of_two_below>("x") : lift<highest_bit>("x"));
  return call.cast(power, call.argument(0)->type);
}

/// The highest of some rising steps that `x` is not below, or else the first. Without branches, so that it vectorizes.
template <int32_t first, int32_t... steps>
int32_t step_reached(double x) {
  double reached = first;
  ((reached = x < steps ? reached : steps), ...);
  return static_cast<int32_t>(reached);
}

[[gnu::flatten]] uint16_t round_duration(double seconds) noexcept {
  return step_reached<0, 1, 10, 30, 60, 120, 180, 240, 300, 600, 1200, 1800, 3600, 7200, 18000, 36000>(seconds);
}

[[gnu::flatten]] uint8_t round_age(double years) noexcept {
  return years < 1 ? 0 : step_reached<17, 18, 25, 35, 45, 55>(years);
}

Binding bind_round_down(Call& call) {
  call.expect_count(2);
  call.expect(0, call.type(0).is_number(), "a number");
  call.expect(
      1, call.type(1).id() == TypeId::array && call.type(1).element().is_number() && !call.type(1).element().nullable(),
      "an array of numbers");
  const Type type = common_type(std::array{call.type(0), call.type(1).element()});
  call.convert(0, type);
  call.convert(1, Type::array(type));
  Value::List steps = call.constant(1).list();
  if (steps.empty()) throw Error(ErrorCode::illegal_column, "The array of roundDown must not be empty");
  std::ranges::sort(steps, std::less());
  const auto run = [bounds = make_vector(type, steps)](Arguments arguments, size_t) {
    return visit_number(bounds.physical(), [&]<typename T>() {
      return map_rows<T>(arguments[0], [own = bounds.values<T>()](T x) {
        return *(std::upper_bound(own.begin() + 1, own.end(), x) - 1);
      });
    });
  };
  return Kernel{.type = type, .run = run, .input_count = 1};
}

uint64_t bucket_of(double x, double low, double high, uint64_t count) {
  if (count == 0 || std::isnan(x) || !std::isfinite(low) || !std::isfinite(high)) {
    throw Error(ErrorCode::bad_arguments, "widthBucket needs a number, finite bounds and at least one bucket");
  }
  if (x < low || low >= high) return 0;
  if (x >= high) return count + 1;
  return static_cast<uint64_t>(static_cast<long double>(count) * (x - low) / (static_cast<long double>(high) - low)) +
         1;
}

Binding bind_width_bucket(Call& call) {
  call.expect_count(4);
  call.expect(3, call.type(3).is_integer() && !has_sign(call.type(3)), "an unsigned integer");
  const ExpressionPtr bucket = call.sibling(call.name(), call.arguments(), NullHandling::propagate)
                                   .bind(lift<bucket_of>("x", "low", "high", "count"));
  return call.cast(bucket,
                   integer_type(next_width(width_of(call.type(3))), false).with_nullable(bucket->type.nullable()));
}

Binding bind_clamp(Call& call) {
  call.expect_count(3);
  const Type type = common_type(call.types());
  for (size_t i = 0; i < 3; ++i) call.convert(i, type);
  call.arguments() = {
      call.call("least", {call.call("greatest", {call.argument(0), call.argument(1)}), call.argument(2)}),
      call.call("greater", {call.argument(1), call.argument(2)})};
  return unless_flagged(call, "The lower bound of clamp is above the upper one");
}

}  // namespace

void register_integers(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("gcd", bind_divisibility<common_divisor>, "The greatest common divisor. Zero is an error.", "12, 18", "6");
  family.add("lcm", bind_divisibility<common_multiple>, "The least common multiple. Zero is an error.", "4, 6", "12");
  family.add("intExp2", lift<integer_exp2>("x"), "2 to the power of `x`, as a UInt64.", "10", "1024");
  family.add("intExp10", lift<integer_exp10>("x"), "10 to the power of `x`, as a UInt64.", "3", "1000");
  family.add("factorial", lift<factorial>("n"), "The product of the numbers from 1 to `n`, at most 20.", "5", "120");
  family.add("countDigits", bind_count_digits, "How many decimal digits an integer or a Decimal has.", "-120", "3");
  family.add("isDecimalOverflow", bind_decimal_overflow,
             "1 if a Decimal has more digits than its type, or a second argument, allows.", "toDecimal32(1000, 0), 3",
             "1");
  Family(registry, NullHandling::by_kernel)
      .add("midpoint", bind_midpoint, "The mean of the arguments that are not NULL, in their common type.",
           "1, NULL, 4", "2", {"avg2"});
  family.add("roundToExp2", bind_round_to_exp2, "The greatest power of two that is not above the number, or 0.", "100",
             "64");
  family.add("roundDuration", lift<round_duration>("seconds"),
             "Seconds, rounded down to one of 16 steps up to ten hours.", "100", "60");
  family.add("roundAge", lift<round_age>("years"), "An age as its group: 0, 17 (under 18), 18, 25, 35, 45 or 55.", "30",
             "25");
  family.add("roundDown", bind_round_down,
             "`roundDown(x, steps)`: the greatest step that is not above `x`, or else the least.", "7, [1, 5, 10]",
             "5");
  family.add("widthBucket", bind_width_bucket,
             "`widthBucket(x, low, high, count)`: which of `count` equal buckets holds `x`; 0 below them.",
             "3, 0, 10, 5", "2", {"width_bucket"});
  family.add("clamp", bind_clamp, "`clamp(x, low, high)`: `x`, or the bound that it passes.", "7, 1, 5", "5");
}

}  // namespace stoa
