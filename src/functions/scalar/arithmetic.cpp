#include "functions/aggregate/states.h"
#include "functions/decimals.h"
#include "functions/lift.h"
#include "functions/number_types.h"
#include "functions/scalar/composition.h"
#include "functions/scalar/memberwise.h"
#include "functions/vector_tools.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

struct Plus : std::plus<> {
  static bool overflows(auto a, auto b, auto* result) { return __builtin_add_overflow(a, b, result); }
};

struct Minus : std::minus<> {
  static bool overflows(auto a, auto b, auto* result) { return __builtin_sub_overflow(a, b, result); }
};

struct Multiply : std::multiplies<> {
  static bool overflows(auto a, auto b, auto* result) { return __builtin_mul_overflow(a, b, result); }
};

template <typename Operation>
Vector compute_wrapping(Arguments arguments, Physical physical) {
  const Vector a = cast_numbers(arguments[0], physical);
  const Vector b = cast_numbers(arguments[1], physical);
  if (physical == Physical::f64) return map_rows<double, double>(a, b, Operation());
  const Vector bits = visit_width(byte_width(physical), [&]<typename T>() {
    // Adding 0U keeps narrow numbers from becoming int, which must not overflow.
    return map_rows<T, T>(a, b, [](T x, T y) { return static_cast<T>(Operation()(x + 0U, y + 0U)); });
  });
  return bits.reinterpret(physical);
}

/// With one integer constant the function is a straight line, so it is monotonic unless an end wraps around.
template <typename Operation>
void prove_monotonicity(const Call& call, Kernel& kernel) {
  const auto is_narrow = [](const Type& type) {
    return is_integer(type.physical()) && width_of(type) <= sizeof(int64_t);
  };
  if (call.is_constant(0) == call.is_constant(1) || !is_narrow(call.type(0)) || !is_narrow(call.type(1))) return;
  const bool constant_first = call.is_constant(0);
  const Value& constant = call.constant(constant_first ? 0 : 1);
  if (constant.is_null()) return;
  kernel.monotonicity = [constant_first, constant = constant.as<Int128>(), range = range_of(kernel.type.physical())](
                            const Value& low, const Value& high) {
    const auto exact = [&](const Value& end) -> std::optional<Int128> {
      if (end.is_null()) return std::nullopt;
      Int128 result = 0;
      const bool overflows = constant_first ? Operation::overflows(constant, end.as<Int128>(), &result)
                                            : Operation::overflows(end.as<Int128>(), constant, &result);
      return overflows || !range.holds(result) ? std::nullopt : std::optional(result);
    };
    const std::optional<Int128> first = exact(low);
    const std::optional<Int128> last = exact(high);
    if (!first || !last) return Monotonicity::unknown;
    return *first <= *last ? Monotonicity::rising : Monotonicity::falling;
  };
}

template <typename Operation>
Kernel wrapping_kernel(const Call& call, const Type& type) {
  Kernel kernel{.type = type, .run = [physical = type.physical()](Arguments arguments, size_t) {
                  return compute_wrapping<Operation>(arguments, physical);
                }};
  prove_monotonicity<Operation>(call, kernel);
  return kernel;
}

template <typename Operation>
Kernel decimal_kernel(const Call& call) {
  const Type a = call.type(0);
  const Type b = call.type(1);
  constexpr bool is_product = std::is_same_v<Operation, Multiply>;
  const Type type = decimal_result(a, b, is_product ? a.scale() + b.scale() : std::max(a.scale(), b.scale()));
  const auto shift = [&](const Type& side) { return is_product ? 0 : static_cast<int>(type.scale() - side.scale()); };
  const auto run = [type, left_shift = shift(a), right_shift = shift(b)](Arguments arguments, size_t) {
    const Vector left = shift_decimal(arguments[0], left_shift, type);
    const Vector right = shift_decimal(arguments[1], right_shift, type);
    return visit_decimal(type.physical(), [&]<typename T>() {
      return map_rows<T, T>(left, right, [&type](T x, T y) {
        T result = 0;
        if (Operation::overflows(x, y, &result)) fail_decimal_overflow(type);
        return result;
      });
    });
  };
  return {.type = type, .run = run, .can_fail = true};
}

template <typename Operation>
Binding bind_numbers(Call& call) {
  take_addresses_as_numbers(call);
  const Type a = call.type(0);
  const Type b = call.type(1);
  if (a.id() == TypeId::aggregate_state || b.id() == TypeId::aggregate_state) return bind_state_arithmetic(call);
  call.expect(0, a.is_number(), "a number");
  call.expect(1, b.is_number(), "a number");
  if (a.is_float() || b.is_float()) {
    for (size_t i = 0; i < 2; ++i) {
      if (call.type(i).is_decimal()) call.convert(i, TypeId::float64);
    }
    return wrapping_kernel<Operation>(call, TypeId::float64);
  }
  if (a.is_decimal() || b.is_decimal()) return decimal_kernel<Operation>(call);
  const bool needs_sign = has_sign(a) || has_sign(b) || std::is_same_v<Operation, Minus>;
  return wrapping_kernel<Operation>(call, integer_type(next_width(std::max(width_of(a), width_of(b))), needs_sign));
}

bool is_time(const Type& type) { return type.is_date() || type.is_datetime(); }
bool is_interval(const Type& type) { return type.id() == TypeId::interval; }

/// A date or time, moved by an interval or by a number of days or seconds.
template <typename Operation>
Binding bind_moved_time(Call& call) {
  const std::string_view verb = std::is_same_v<Operation, Plus> ? "add" : "subtract";
  const Type time = call.type(0);
  const Type step = call.type(1);
  if (is_interval(step)) {
    call.convert(1, TypeId::int64);
    return call.call(fmt::format("{}{}s", verb, interval_unit_name(step.interval_unit())), call.arguments());
  }
  call.expect(1, step.is_integer() || step.is_float(), "a number or an interval");
  if (step.is_float()) call.convert(1, TypeId::int64);
  if (time.id() == TypeId::datetime64) call.convert(1, Type::decimal(decimal_precision(8), time.scale()));
  return wrapping_kernel<Operation>(call, time);
}

/// A date or time, moved by each of a tuple of intervals in turn.
Binding bind_moved_by_each(Call& call) {
  ExpressionPtr time = call.argument(0);
  for (size_t i = 0; i < call.type(1).children().size(); ++i) {
    call.expect(1, is_interval(call.type(1).children()[i]), "a tuple of intervals");
    time = call.call(call.name(), {time, tuple_member(call, call.argument(1), i)});
  }
  return time;
}

/// Intervals of different units add up to a tuple of them.
template <typename Operation>
Binding bind_interval_list(Call& call) {
  const Type first = call.type(0);
  std::vector<ExpressionPtr> steps;
  if (is_interval(first)) steps.push_back(call.argument(0));
  for (size_t i = 0; i < first.children().size(); ++i) {
    call.expect(0, is_interval(first.children()[i]), "a tuple of intervals");
    steps.push_back(tuple_member(call, call.argument(0), i));
  }
  if (!steps.empty() && steps.back()->type == call.type(1)) {
    steps.back() = call.call(call.name(), {steps.back(), call.argument(1)});
  } else {
    steps.push_back(std::is_same_v<Operation, Plus> ? call.argument(1) : call.call("negate", {call.argument(1)}));
  }
  return call.call("tuple", std::move(steps));
}

Binding bind_time_difference(Call& call) {
  const Type common = common_type(call.types());
  call.convert(0, common);
  call.convert(1, common);
  const bool has_fraction = common.id() == TypeId::datetime64;
  return wrapping_kernel<Minus>(call,
                                has_fraction ? Type::decimal(decimal_precision(8), common.scale()) : TypeId::int32);
}

template <typename Operation>
Binding bind_sum(Call& call) {
  call.expect_count(2);
  const Type a = call.type(0);
  const Type b = call.type(1);
  if (is_time(a) && b.id() == TypeId::tuple) return bind_moved_by_each(call);
  if (is_interval(b) && (a.id() == TypeId::tuple || (is_interval(a) && a != b))) {
    return bind_interval_list<Operation>(call);
  }
  if (has_composite_argument(call)) return bind_memberwise(call, call.name());
  if (is_time(b)) {
    if (std::is_same_v<Operation, Minus> && is_time(a)) return bind_time_difference(call);
    if (std::is_same_v<Operation, Plus> && !is_time(a)) return call.call("plus", {call.argument(1), call.argument(0)});
  }
  if (is_time(a) || (a.is_string() && is_interval(b))) return bind_moved_time<Operation>(call);
  if (is_interval(a) && a == b) return wrapping_kernel<Operation>(call, a);
  return bind_numbers<Operation>(call);
}

Binding bind_multiply(Call& call) {
  call.expect_count(2);
  if (has_composite_argument(call)) return bind_memberwise(call, call.name());
  if (is_interval(call.type(0)) && call.type(1).is_integer()) return wrapping_kernel<Multiply>(call, call.type(0));
  if (is_interval(call.type(1)) && call.type(0).is_integer()) return wrapping_kernel<Multiply>(call, call.type(1));
  return bind_numbers<Multiply>(call);
}

template <typename T>
T negated(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return -value;
  } else {
    return static_cast<T>(std::make_unsigned_t<T>{0} - static_cast<std::make_unsigned_t<T>>(value));
  }
}

Binding bind_negate(Call& call) {
  call.expect_count(1);
  if (has_composite_argument(call)) return bind_memberwise(call, call.name());
  const Type own = call.type(0);
  call.expect(0, own.is_number() || is_interval(own), "a number");
  const Type type = has_sign(own) ? own : integer_type(next_width(width_of(own)), true);
  return Kernel{.type = type, .run = [physical = type.physical()](Arguments arguments, size_t) {
                  return visit_number(physical, [&]<typename T>() {
                    return map_rows<T>(cast_numbers(arguments[0], physical), [](T value) { return negated(value); });
                  });
                }};
}

Binding bind_abs(Call& call) {
  call.expect_count(1);
  const Type own = call.type(0);
  call.expect(0, own.is_number(), "a number");
  const Type type = own.is_integer() ? integer_type(width_of(own), false) : own;
  return Kernel{.type = type, .run = [physical = type.physical()](Arguments arguments, size_t) {
                  const Vector result = visit_number(arguments[0].physical(), [&]<typename T>() {
                    // Adding 0 turns -0 into 0.
                    return map_rows<T>(
                        arguments[0], [](T value) { return static_cast<T>((value < 0 ? negated(value) : value) + 0); });
                  });
                  return result.reinterpret(physical);
                }};
}

Binding bind_sign(Call& call) {
  call.expect_count(1);
  call.expect(0, call.type(0).is_number(), "a number");
  return Kernel{.type = TypeId::int8, .run = [](Arguments arguments, size_t) {
                  return visit_number(arguments[0].physical(), [&]<typename T>() {
                    return map_rows<T>(arguments[0],
                                       [](T value) { return static_cast<int8_t>(value < 0 ? -1 : value != 0); });
                  });
                }};
}

}  // namespace

void register_arithmetic(FunctionRegistry& registry) {
  registry.add({.name = "plus",
                .doc = "`a + b`: a sum, or a date or time moved on by an interval or by days or seconds.",
                .example = {.sql = "255 + 1", .result = "256"},
                .kernel = bind_sum<Plus>});
  registry.add({.name = "minus",
                .doc = "`a - b`: a difference, or a date or time moved back by an interval or by days or seconds.",
                .example = {.sql = "1 - 2", .result = "-1"},
                .kernel = bind_sum<Minus>});
  registry.add({.name = "multiply",
                .doc = "`a * b`. Integers wrap around at 64 bits; Decimals that overflow are an error.",
                .example = {.sql = "200 * 200", .result = "40000"},
                .kernel = bind_multiply});
  registry.add(
      {.name = "negate", .doc = "`-x`.", .example = {.sql = "negate(200)", .result = "-200"}, .kernel = bind_negate});
  registry.add({.name = "abs",
                .any_case = true,
                .doc = "The number without its sign.",
                .example = {.sql = "abs(-128)", .result = "128"},
                .kernel = bind_abs});
  registry.add({.name = "sign",
                .any_case = true,
                .doc = "-1, 0 or 1 as the number is negative, zero or positive.",
                .example = {.sql = "sign(-0.5)", .result = "-1"},
                .kernel = bind_sign});
}

}  // namespace stoa
