#include <cmath>
#include <numbers>

#include "functions/family.h"
#include "functions/lift.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

/// One of C's functions, with the promise not to throw that `lift` looks for.
template <double (*function)(double)>
double unary(double x) noexcept {
  return function(x);
}

template <double (*function)(double, double)>
double binary(double x, double y) noexcept {
  return function(x, y);
}

/// Whole powers are those of the literals, which std::pow misses by a bit here and there.
double power_of_10(double x) {
  constexpr int lowest = -323;
  constexpr int highest = std::numeric_limits<double>::max_exponent10;
  static const auto powers = [] {
    std::array<double, highest - lowest + 1> table{};
    for (int i = lowest; i <= highest; ++i) table[i - lowest] = std::strtod(fmt::format("1e{}", i).c_str(), nullptr);
    return table;
  }();
  return x >= lowest && x <= highest && x == std::floor(x) ? powers[static_cast<int>(x) - lowest] : std::pow(10.0, x);
}

double to_degrees(double x) { return x * (180 / std::numbers::pi); }
double to_radians(double x) { return x * (std::numbers::pi / 180); }
double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double lesser_of(double x, double y) { return x < y ? x : y; }
double greater_of(double x, double y) { return x > y ? x : y; }

/// std::lgamma writes to a global variable.
double log_gamma(double x) {
  if (x < 0 && x == std::floor(x)) return std::numeric_limits<double>::quiet_NaN();
  int sign = 0;
  return lgamma_r(x, &sign);
}

bool is_not_a_number(double x) noexcept { return std::isnan(x); }
bool is_finite(double x) noexcept { return std::isfinite(x); }
bool is_infinite(double x) noexcept { return std::isinf(x); }

Binder constant_of(double value) {
  return [value](Call& call) -> Binding {
    call.expect_count(0);
    return make_constant(value, TypeId::float64);
  };
}

Binding bind_square(Call& call) {
  call.expect_count(1);
  return call.call("multiply", {call.argument(0), call.argument(0)});
}

Binding bind_if_not_finite(Call& call) {
  call.expect_count(2);
  return call.call("if", {call.call("isFinite", {call.argument(0)}), call.argument(0), call.argument(1)});
}

}  // namespace

void register_math(FunctionRegistry& registry) {
  const auto add = [&](const char* name, Binder kernel, const char* doc, const char* arguments, const char* result,
                       std::vector<std::string> aliases = {}) {
    registry.add({.name = name,
                  .aliases = std::move(aliases),
                  .any_case = true,
                  .doc = doc,
                  .example = {.sql = fmt::format("{}({})", name, arguments), .result = result},
                  .kernel = std::move(kernel)});
  };
  add("e", constant_of(std::numbers::e), "Euler's number.", "", "2.718281828459045");
  add("pi", constant_of(std::numbers::pi), "The number pi.", "", "3.141592653589793");
  add("exp", lift<unary<std::exp>>("x"), "e to the power of `x`.", "0", "1");
  add("exp2", lift<unary<std::exp2>>("x"), "2 to the power of `x`.", "10", "1024");
  add("exp10", lift<unary<power_of_10>>("x"), "10 to the power of `x`.", "3", "1000");
  add("log", lift<unary<std::log>>("x"), "The natural logarithm.", "1", "0", {"ln"});
  add("log2", lift<unary<std::log2>>("x"), "The logarithm to base 2.", "8", "3");
  add("log10", lift<unary<std::log10>>("x"), "The logarithm to base 10.", "1000", "3");
  add("log1p", lift<unary<std::log1p>>("x"), "The natural logarithm of 1 + `x`, exact also near 0.", "0", "0");
  add("sqrt", lift<unary<std::sqrt>>("x"), "The square root.", "16", "4");
  add("cbrt", lift<unary<std::cbrt>>("x"), "The cube root.", "8", "2");
  add("pow", lift<binary<std::pow>>("x", "y"), "`x` to the power of `y`.", "2, 10", "1024", {"power"});
  add("hypot", lift<binary<std::hypot>>("x", "y"), "The distance of the point (`x`, `y`) from the origin.", "3, 4",
      "5");
  add("sin", lift<unary<std::sin>>("x"), "The sine of an angle in radians.", "0", "0");
  add("cos", lift<unary<std::cos>>("x"), "The cosine of an angle in radians.", "0", "1");
  add("tan", lift<unary<std::tan>>("x"), "The tangent of an angle in radians.", "0", "0");
  add("asin", lift<unary<std::asin>>("x"), "The arc sine, in radians.", "1", "1.5707963267948966");
  add("acos", lift<unary<std::acos>>("x"), "The arc cosine, in radians.", "1", "0");
  add("atan", lift<unary<std::atan>>("x"), "The arc tangent, in radians.", "1", "0.7853981633974483");
  add("atan2", lift<binary<std::atan2>>("y", "x"), "`atan2(y, x)`: the angle of the point (`x`, `y`).", "1, 0",
      "1.5707963267948966");
  add("sinh", lift<unary<std::sinh>>("x"), "The hyperbolic sine.", "0", "0");
  add("cosh", lift<unary<std::cosh>>("x"), "The hyperbolic cosine.", "0", "1");
  add("tanh", lift<unary<std::tanh>>("x"), "The hyperbolic tangent.", "0", "0");
  add("asinh", lift<unary<std::asinh>>("x"), "The inverse hyperbolic sine.", "0", "0");
  add("acosh", lift<unary<std::acosh>>("x"), "The inverse hyperbolic cosine.", "1", "0");
  add("atanh", lift<unary<std::atanh>>("x"), "The inverse hyperbolic tangent.", "0", "0");
  add("tgamma", lift<unary<std::tgamma>>("x"), "The gamma function.", "5", "24");
  add("lgamma", lift<unary<log_gamma>>("x"), "The natural logarithm of the gamma function's absolute value.", "1", "0");
  add("sigmoid", lift<unary<logistic>>("x"), "The logistic function, 1 / (1 + exp(-`x`)).", "0", "0.5");
  add("min2", lift<binary<lesser_of>>("x", "y"), "The lesser of two numbers, as a Float64.", "1, 2", "1");
  add("max2", lift<binary<greater_of>>("x", "y"), "The greater of two numbers, as a Float64.", "1, 2", "2");
  add("erf", lift<unary<std::erf>>("x"), "The error function.", "0", "0");
  add("erfc", lift<unary<std::erfc>>("x"), "1 minus the error function.", "0", "1");
  add("degrees", lift<unary<to_degrees>>("x"), "An angle in radians, as degrees.", "pi()", "180");
  add("radians", lift<unary<to_radians>>("x"), "An angle in degrees, as radians.", "180", "3.141592653589793");
  add("isNaN", lift<is_not_a_number>("x"), "1 if the number is NaN, else 0.", "0 / 0", "1");
  add("isFinite", lift<is_finite>("x"), "1 if the number is neither infinite nor NaN, else 0.", "1 / 0", "0");
  add("isInfinite", lift<is_infinite>("x"), "1 if the number is infinite, else 0.", "1 / 0", "1");
  add("sqr", bind_square, "`x` times itself.", "3", "9");
  Family(registry, NullHandling::by_kernel)
      .add("ifNotFinite", bind_if_not_finite,
           "`ifNotFinite(x, other)`: `other` if `x` is infinite, NaN or NULL, else `x`.", "1 / 0, 7", "7");
}

}  // namespace stoa
