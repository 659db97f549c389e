#include <cmath>

#include "functions/decimals.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "functions/number_types.h"
#include "functions/scalar/composition.h"
#include "functions/scalar/memberwise.h"
#include "functions/vector_tools.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

enum class Part : uint8_t { quotient, remainder };

[[noreturn]] void fail_division(std::string_view what) { throw Error(ErrorCode::illegal_division, "{}", what); }

/// Divides by one number with a multiplication and two shifts (Granlund and Montgomery). Requires: it is not 0.
template <typename U>
class Reciprocal {
 public:
  explicit Reciprocal(U divisor) {
    const int log = std::bit_width(static_cast<U>(divisor - 1));
    multiplier_ = static_cast<U>(((((Wide{1} << log) - divisor) << bits) / divisor) + 1);
    first_shift_ = std::min(log, 1);
    second_shift_ = log - first_shift_;
  }

  [[nodiscard]] U divide(U dividend) const {
    const auto high = static_cast<U>((static_cast<Wide>(multiplier_) * dividend) >> bits);
    return (high + ((dividend - high) >> first_shift_)) >> second_shift_;
  }

 private:
  using Wide = std::conditional_t<sizeof(U) == sizeof(uint32_t), uint64_t, UInt128>;
  static constexpr int bits = 8 * sizeof(U);

  U multiplier_;
  int first_shift_;
  int second_shift_;
};

/// All ones for a negative number, else 0.
template <typename T>
std::make_unsigned_t<T> sign_mask(T value) {
  return value < 0 ? ~std::make_unsigned_t<T>{0} : 0;
}

template <typename U>
U with_sign(U bits, U mask) {
  return (bits ^ mask) - mask;
}

/// Works on magnitudes, so that signed and unsigned operands mix. `divide` gives the quotient of two.
template <Part part, typename A, typename B>
auto divide_signed(A a, B b, const auto& divide) {
  using U = std::make_unsigned_t<A>;
  const U dividend = with_sign<U>(a, sign_mask(a));
  const U divisor = with_sign<U>(b, sign_mask(b));
  const U quotient = divide(dividend, divisor);
  if constexpr (part == Part::quotient) return with_sign<U>(quotient, sign_mask(a) ^ sign_mask(b));
  return with_sign<U>(dividend - (quotient * divisor), sign_mask(a));
}

/// `lowest` is that of the dividend's own type, whose negation does not fit in it.
template <Part part, typename A, typename B>
Vector divide_as(const Vector& a, const Vector& b, A lowest) {
  using U = std::make_unsigned_t<A>;
  if constexpr (sizeof(U) <= sizeof(uint64_t)) {
    if (const B divisor = b.values<B>()[0]; b.is_constant() && divisor != 0 && !(divisor < 0 && divisor + 1 == 0)) {
      const U magnitude = with_sign<U>(divisor, sign_mask(divisor));
      if (std::is_unsigned_v<A> && divisor > 0 && std::has_single_bit(magnitude)) {
        return map_rows<U>(a.flatten(), [shift = std::countr_zero(magnitude), mask = magnitude - 1](U x) {
          return part == Part::quotient ? x >> shift : x & mask;
        });
      }
      const Reciprocal<U> reciprocal(magnitude);
      return map_rows<A>(a.flatten(), [reciprocal, divisor](A x) {
        return divide_signed<part>(x, divisor, [&](U dividend, U) { return reciprocal.divide(dividend); });
      });
    }
  }
  return map_rows<A, B>(a, b, [lowest](A x, B y) {
    if (y == 0) fail_division("Division by zero");
    if (x < 0 && x == lowest && y < 0 && y + 1 == 0) fail_division("Division of minimal signed number by minus one");
    return divide_signed<part>(x, y, std::divides<U>());
  });
}

template <typename U, typename Visitor>
Vector visit_sign(Physical physical, const Visitor& visitor) {
  return is_signed(physical) ? visitor.template operator()<std::make_signed_t<U>>() : visitor.template operator()<U>();
}

template <Part part>
Vector divide_integers(const Vector& a, const Vector& b, Physical result) {
  const size_t bytes = std::max({sizeof(uint32_t), byte_width(a.physical()), byte_width(b.physical())});
  const Vector bits = visit_decimal(integer_type(bytes, true).physical(), [&]<typename Signed>() {
    using U = std::make_unsigned_t<Signed>;
    return visit_sign<U>(a.physical(), [&]<typename A>() {
      return visit_sign<U>(b.physical(), [&]<typename B>() {
        return divide_as<part, A, B>(cast_numbers(a, physical_of<A>), cast_numbers(b, physical_of<B>),
                                     static_cast<A>(range_of(a.physical()).lowest));
      });
    });
  });
  return cast_numbers(bits.reinterpret(integer_type(bytes, is_signed(result)).physical()), result);
}

/// Checks for two numbers. If either is a float, makes both Float64 and returns true.
bool bind_as_floats(Call& call) {
  take_addresses_as_numbers(call);
  call.expect(0, call.type(0).is_number(), "a number");
  call.expect(1, call.type(1).is_number(), "a number");
  if (!call.type(0).is_float() && !call.type(1).is_float()) return false;
  call.convert(0, TypeId::float64);
  call.convert(1, TypeId::float64);
  return true;
}

bool has_decimal(const Call& call) { return call.type(0).is_decimal() || call.type(1).is_decimal(); }

/// Divides in the physical form of `work`, with the sides shifted so that the result has the scale of `type`.
template <Part part>
Kernel decimal_division(const Call& call, const Type& work, const Type& type) {
  const auto left = static_cast<int>(call.type(0).scale());
  const auto right = static_cast<int>(call.type(1).scale());
  const int gap = right - left + (part == Part::quotient ? static_cast<int>(type.scale()) : 0);
  if (gap > static_cast<int>(decimal_precision(width_of(work)))) fail_decimal_overflow(work);
  return {.type = type,
          .run =
              [work, gap, result = type.physical()](Arguments arguments, size_t) {
                return divide_integers<part>(shift_decimal(arguments[0], std::max(gap, 0), work),
                                             shift_decimal(arguments[1], std::max(-gap, 0), work), result);
              },
          .can_fail = true};
}

Type wider_decimal(const Call& call) {
  return decimal_result(call.type(0), call.type(1), std::max(call.type(0).scale(), call.type(1).scale()));
}

template <Part part>
Kernel integer_kernel(const Call& call, const Type& type) {
  const auto divisor = call.is_constant(1) && !call.constant(1).is_null() ? call.constant(1).as<Int128>() : 0;
  Kernel kernel{
      .type = type,
      .run = [result = type.physical()](Arguments arguments,
                                        size_t) { return divide_integers<part>(arguments[0], arguments[1], result); },
      .can_fail = divisor == 0 || divisor == -1};
  if (part == Part::quotient && divisor > 0 && has_sign(type) == has_sign(call.type(0))) {
    kernel.monotonicity = always_rising;
  }
  return kernel;
}

Binding bind_divide(Call& call) {
  call.expect_count(2);
  if (has_composite_argument(call)) return bind_memberwise(call, call.name());
  if (!bind_as_floats(call) && has_decimal(call)) {
    const Type type = decimal_result(call.type(0), call.type(1), call.type(0).scale());
    return decimal_division<Part::quotient>(call, type, type);
  }
  return Kernel{.type = TypeId::float64, .run = [](Arguments arguments, size_t) {
                  return map_rows<double, double>(cast_numbers(arguments[0], Physical::f64),
                                                  cast_numbers(arguments[1], Physical::f64), std::divides());
                }};
}

Vector divide_floats_to_integer(Arguments arguments, Physical result) {
  const auto divide = [limit = static_cast<double>(range_of(result).highest) + 1](double x, double y) {
    if (y == 0) fail_division("Division by zero");
    if (!(std::abs(x / y) < limit)) {
      fail_division("Cannot perform integer division: the result is too large or not a number");
    }
    return x / y;
  };
  return cast_numbers(map_rows<double, double>(arguments[0], arguments[1], divide), result);
}

Binding bind_int_div(Call& call) {
  call.expect_count(2);
  if (has_composite_argument(call)) return bind_memberwise(call, call.name());
  const Type a = call.type(0);
  const Type b = call.type(1);
  const bool has_floats = bind_as_floats(call);
  const Type type = integer_type(width_of(a), has_sign(a) || has_sign(b));
  if (has_floats) {
    return Kernel{.type = type,
                  .run = [result = type.physical()](Arguments arguments,
                                                    size_t) { return divide_floats_to_integer(arguments, result); },
                  .can_fail = true};
  }
  if (!has_decimal(call)) return integer_kernel<Part::quotient>(call, type);
  const Type work = wider_decimal(call);
  return decimal_division<Part::quotient>(call, work, type);
}

Binding bind_modulo(Call& call) {
  call.expect_count(2);
  if (has_composite_argument(call)) return bind_memberwise(call, call.name());
  for (size_t i = 0; i < 2; ++i) {
    const Type own = call.type(i);
    if (own.is_date() || own.id() == TypeId::datetime) {
      call.convert(i, Type::of(own.physical()));
    }
  }
  if (bind_as_floats(call)) {
    return Kernel{.type = TypeId::float64, .run = [](Arguments arguments, size_t) {
                    return map_rows<double, double>(arguments[0], arguments[1],
                                                    [](double x, double y) { return x - (std::trunc(x / y) * y); });
                  }};
  }
  if (has_decimal(call)) return decimal_division<Part::remainder>(call, wider_decimal(call), wider_decimal(call));
  const bool needs_sign = has_sign(call.type(0));
  const size_t bytes = width_of(call.type(1));
  return integer_kernel<Part::remainder>(call, integer_type(needs_sign ? next_width(bytes) : bytes, needs_sign));
}

/// The function `name`, but 0, or with `or_null` NULL, where it would divide by zero or refuse to divide.
Binder division_or_default(std::string_view name, bool or_null) {
  return [=](Call& call) -> Binding {
    call.expect_count(2);
    const auto number = [&](Int128 value) { return make_constant(value, TypeId::int128); };
    const auto constant = [](const Type& type, int value) {
      return make_constant(type.is_float() ? Value(1.0 * value) : Value(value), type);
    };
    ExpressionPtr refuses = call.call("equals", {call.argument(1), number(0)});
    if (const Type own = call.type(0); own.is_integer() && has_sign(own) && name != "divide") {
      const ExpressionPtr is_lowest = call.call("equals", {call.argument(0), number(range_of(own.physical()).lowest)});
      refuses = call.call(
          "or", {refuses, call.call("and", {is_lowest, call.call("equals", {call.argument(1), number(-1)})})});
    }
    const Type divisor = call.type(1).physical() == Physical::u128 ? TypeId::uint8 : call.type(1);
    const ExpressionPtr result =
        call.call(name, {call.argument(0), call.call("if", {refuses, constant(divisor, 1), call.argument(1)})});
    const Type type = result->type.bare().with_nullable(or_null);
    return call.call("if", {refuses, make_constant(Value::default_of(type), type), result});
  };
}

Binding bind_positive_modulo(Call& call) {
  call.expect_count(2);
  const ExpressionPtr remainder = call.call("modulo", call.arguments());
  const ExpressionPtr is_negative = call.call("less", {remainder, make_constant(0, TypeId::uint8)});
  const ExpressionPtr step = call.call("multiply", {is_negative, call.call("abs", {call.argument(1)})});
  const ExpressionPtr result = call.call("plus", {remainder, step});
  if (!result->type.is_integer()) return result;
  return call.cast(result, integer_type(width_of(call.type(1)), false).with_nullable(result->type.nullable()));
}

}  // namespace

void register_division(FunctionRegistry& registry) {
  registry.add({.name = "divide",
                .doc = "`a / b`: a Float64, or a Decimal if an argument is one and neither is a float.",
                .example = {.sql = "7 / 2", .result = "3.5"},
                .kernel = bind_divide});
  registry.add({.name = "intDiv",
                .doc = "`a DIV b`: the quotient, rounded towards zero.",
                .example = {.sql = "intDiv(-7, 2)", .result = "-3"},
                .kernel = bind_int_div});
  registry.add({.name = "modulo",
                .aliases = {"mod"},
                .doc = "`a % b`: the remainder, with the sign of `a`.",
                .example = {.sql = "-7 % 3", .result = "-1"},
                .kernel = bind_modulo});
  registry.add({.name = "intDivOrZero",
                .doc = "As `intDiv`, but 0 for a division by zero.",
                .example = {.sql = "intDivOrZero(7, 0)", .result = "0"},
                .kernel = division_or_default("intDiv", false)});
  registry.add({.name = "moduloOrZero",
                .doc = "As `modulo`, but 0 for a division by zero.",
                .example = {.sql = "moduloOrZero(7, 0)", .result = "0"},
                .kernel = division_or_default("modulo", false)});
  registry.add({.name = "positiveModulo",
                .aliases = {"pmod", "positive_modulo"},
                .doc = "The remainder that is never negative.",
                .example = {.sql = "positiveModulo(-7, 3)", .result = "2"},
                .kernel = bind_positive_modulo});
  const auto add_or_null = [&](std::string_view name, std::vector<std::string> aliases = {}) {
    Family(registry).add(fmt::format("{}OrNull", name), division_or_default(name, true),
                         fmt::format("As `{}`, but NULL for a division by zero.", name), "7, 0", "\\N",
                         std::move(aliases));
  };
  add_or_null("divide");
  add_or_null("intDiv");
  add_or_null("modulo", {"modOrNull"});
  add_or_null("positiveModulo", {"pmodOrNull", "positive_modulo_or_null"});
}

}  // namespace stoa
