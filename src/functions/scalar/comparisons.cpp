#include <array>

#include "functions/decimals.h"
#include "functions/lift.h"
#include "functions/number_types.h"
#include "functions/scalar/placement.h"
#include "functions/vector_tools.h"
#include "stoa/columns/sort.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

enum class Relation : uint8_t { equal, not_equal, less, less_or_equal, greater, greater_or_equal };
using enum Relation;

std::string_view name_of(Relation relation) {
  constexpr std::array names = {"equals", "notEquals", "less", "lessOrEquals", "greater", "greaterOrEquals"};
  return names.at(static_cast<size_t>(relation));
}

/// The same relation with its sides swapped.
Relation mirrored(Relation relation) {
  constexpr std::array mirrors = {equal, not_equal, greater, greater_or_equal, less, less_or_equal};
  return mirrors.at(static_cast<size_t>(relation));
}

bool is_equality(Relation relation) { return relation == equal || relation == not_equal; }
bool is_upper_bound(Relation relation) { return relation == less || relation == less_or_equal; }

template <typename T>
Vector compare_as(Relation relation, const Vector& a, const Vector& b) {
  switch (relation) {
    case equal:
      return map_rows<T, T>(a, b, std::equal_to<T>());
    case not_equal:
      return map_rows<T, T>(a, b, std::not_equal_to<T>());
    case less:
      return map_rows<T, T>(a, b, std::less<T>());
    case less_or_equal:
      return map_rows<T, T>(a, b, std::less_equal<T>());
    default:
      return compare_as<T>(mirrored(relation), b, a);
  }
}

Vector compare_scalars(Relation relation, const Vector& a, const Vector& b) {
  return visit_scalar(a.physical(), [&]<typename T>() { return compare_as<T>(relation, a, b); });
}

bool is_exact_as_float(const Vector& numbers) {
  constexpr Int128 limit = Int128{1} << std::numeric_limits<double>::digits;
  return is_float(numbers.physical()) || all_within(numbers, -limit, limit);
}

/// For numbers that no one physical type holds both of, such as Int64 and Float64.
Vector compare_unlike(Relation relation, const Vector& a, const Vector& b) {
  if (is_exact_as_float(a) && is_exact_as_float(b)) {
    const Physical common = is_float(a.physical()) || is_float(b.physical()) ? Physical::f64 : Physical::i64;
    return compare_scalars(relation, cast_numbers(a, common), cast_numbers(b, common));
  }
  const auto widen = [](const Vector& numbers) {
    const Vector flat = numbers.flatten();
    Buffer<long double> wide(flat.size());
    visit_number(flat.physical(), [&]<typename T>() { std::ranges::copy(flat.values<T>(), wide.begin()); });
    return wide;
  };
  const Buffer<long double> left = widen(a);
  const Buffer<long double> right = widen(b);
  Buffer<double> gaps(left.size());
  for (size_t i = 0; i < gaps.size(); ++i) gaps[i] = left[i] == right[i] ? 0 : static_cast<double>(left[i] - right[i]);
  return compare_as<double>(relation, Vector(std::move(gaps)), constant_number(0.0, left.size()));
}

Vector compare_nested(Relation relation, const Vector& a, const Vector& b) {
  const auto flat = [](const Vector& side) { return (side.is_constant() ? side.single() : side).flatten_deep(); };
  const Vector left = flat(a);
  const Vector right = flat(b);
  Buffer<int32_t> orders(a.size());
  for (size_t i = 0; i < orders.size(); ++i) {
    orders[i] = compare_rows(left, a.is_constant() ? 0 : i, right, b.is_constant() ? 0 : i);
  }
  return compare_as<int32_t>(relation, Vector(std::move(orders)), constant_number<int32_t>(0, a.size()));
}

std::vector<ValueRange> ranges_of(Relation relation, const Value& bound) {
  if (relation == equal) return {{.low = bound, .high = bound}};
  const ValueRange below{.high = bound, .high_included = relation == less_or_equal};
  const ValueRange above{.low = bound, .low_included = relation == greater_or_equal};
  if (relation == not_equal) return {below, above};
  return {is_upper_bound(relation) ? below : above};
}

/// An equality with a constant that no value of the column's type equals.
Kernel never_equal(Relation relation) {
  const uint8_t answer = relation == not_equal ? 1 : 0;
  return {.type = TypeId::uint8,
          .run = [answer](Arguments, size_t rows) { return constant_number(answer, rows); },
          .takes_codes = true,
          .ranges = AcceptedRanges{.ranges = std::vector<ValueRange>(answer)}};
}

Kernel against_constant(Relation relation, const Type& type, const Placement& place) {
  if (place.side != 0) {
    if (is_equality(relation)) return never_equal(relation);
    if (is_upper_bound(relation)) {
      relation = place.side > 0 ? less_or_equal : less;
    } else {
      relation = place.side > 0 ? greater : greater_or_equal;
    }
  }
  return {.type = TypeId::uint8,
          .run = [relation, bound = Vector::constant(type, place.neighbour, 1)](
                     Arguments arguments,
                     size_t rows) { return compare_scalars(relation, arguments[0], bound.repeat(0, rows)); },
          .ranges = AcceptedRanges{.ranges = ranges_of(relation, place.neighbour)}};
}

/// The physical type that holds all numbers of two others, if there is one.
std::optional<Physical> covering(const Type& a, const Type& b) {
  if (a.physical() == b.physical()) return a.physical();
  if (a.is_float() || b.is_float()) {
    const auto fits = [](const Type& type) { return type.is_float() || width_of(type) < sizeof(double); };
    return fits(a) && fits(b) ? std::optional(Physical::f64) : std::nullopt;
  }
  const bool needs_sign = has_sign(a) || has_sign(b);
  const auto needed = [&](const Type& type) { return width_of(type) * (has_sign(type) == needs_sign ? 1 : 2); };
  const size_t bytes = std::max(needed(a), needed(b));
  // UInt64 against a signed number would need 128 bits, which compare_unlike() mostly does without.
  const size_t most_bytes = std::max({sizeof(int64_t), width_of(a), width_of(b)});
  return bytes <= most_bytes ? std::optional(integer_type(bytes, needs_sign).physical()) : std::nullopt;
}

Kernel between_numbers(Relation relation, Call& call) {
  if (call.type(0).scale() != call.type(1).scale()) {
    const unsigned scale = std::max(call.type(0).scale(), call.type(1).scale());
    const bool has_float = call.type(0).is_float() || call.type(1).is_float();
    for (size_t i = 0; i < 2; ++i) {
      call.convert(i, has_float ? TypeId::float64 : Type::decimal(decimal_precision(16), scale));
    }
  }
  return {.type = TypeId::uint8,
          .run = [relation, common = covering(call.type(0), call.type(1))](Arguments arguments, size_t) {
            if (!common) return compare_unlike(relation, arguments[0], arguments[1]);
            return compare_scalars(relation, cast_numbers(arguments[0], *common), cast_numbers(arguments[1], *common));
          }};
}

/// Member by member, so that each pair gets its own conversions, NULLs and accepted ranges.
ExpressionPtr between_tuples(Relation relation, const Call& call) {
  const size_t size = call.type(0).children().size();
  call.expect(1, call.type(1).children().size() == size, "a tuple of the same size");
  const auto members = [&](Relation wanted, size_t index) {
    const ExpressionPtr place = make_constant(index + 1, TypeId::uint64);
    return call.call(name_of(wanted), {call.call("tupleElement", {call.argument(0), place}),
                                       call.call("tupleElement", {call.argument(1), place})});
  };
  if (is_equality(relation) && size > 1) {
    std::vector<ExpressionPtr> parts;
    parts.reserve(size);
    for (size_t i = 0; i < size; ++i) parts.push_back(members(relation, i));
    return call.call(relation == equal ? "and" : "or", std::move(parts));
  }
  ExpressionPtr rest = members(relation, size - 1);
  for (size_t i = size - 1; i-- > 0;) {
    rest = call.call(
        "or", {members(is_upper_bound(relation) ? less : greater, i), call.call("and", {members(equal, i), rest})});
  }
  return rest;
}

Binding bind_comparison(Relation relation, Call& call) {
  call.expect_count(2);
  for (size_t i = 0; i < 2; ++i) {
    if (call.type(i).id() == TypeId::interval && call.type(1 - i).is_number()) call.convert(i, TypeId::int64);
  }
  const Type left = call.type(0);
  const Type right = call.type(1);
  if (call.is_constant(0) && (!call.is_constant(1) || (left.id() == TypeId::string && right != left))) {
    return call.call(name_of(mirrored(relation)), {call.argument(1), call.argument(0)});
  }
  if (call.is_constant(1) && !call.constant(1).is_null()) {
    if (!is_scalar(left.physical())) {
      if (right.is_string()) call.convert(1, left);
    } else if (const std::optional<Placement> place = place_constant(call.constant(1), right, left, call)) {
      return against_constant(relation, left, *place);
    } else if (left.is_enum() && right.is_string()) {
      if (is_equality(relation)) return never_equal(relation);
      call.convert(1, left);
    }
  }
  if (compare_as_numbers(call.type(0), call.type(1))) return between_numbers(relation, call);
  if (left.id() == TypeId::tuple && call.type(1).id() == TypeId::tuple && !left.children().empty()) {
    return between_tuples(relation, call);
  }
  call.expect(1, left.is_string() || right.is_string() || left.is_number() == right.is_number(),
              "comparable with " + left.name());
  const Type common = common_type(call.types());
  call.convert(0, common);
  call.convert(1, common);
  return Kernel{.type = TypeId::uint8, .run = [relation](Arguments arguments, size_t) {
                  const auto compare = is_scalar(arguments[0].physical()) ? compare_scalars : compare_nested;
                  return compare(relation, arguments[0], arguments[1]);
                }};
}

}  // namespace

void register_comparisons(FunctionRegistry& registry) {
  const auto add = [&](Relation relation, std::string_view sign, const char* result) {
    registry.add(
        {.name = std::string(name_of(relation)),
         .doc = fmt::format("1 if `a {} b`, else 0. A constant string is read as the other side's type.", sign),
         .example = {.sql = fmt::format("-1 {} 255", sign), .result = result},
         .kernel = [relation](Call& call) { return bind_comparison(relation, call); }});
  };
  add(equal, "=", "0");
  add(not_equal, "!=", "1");
  add(less, "<", "1");
  add(less_or_equal, "<=", "1");
  add(greater, ">", "0");
  add(greater_or_equal, ">=", "0");
}

}  // namespace stoa
