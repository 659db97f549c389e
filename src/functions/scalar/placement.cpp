#include "functions/scalar/placement.h"

#include <cmath>

#include "functions/number_types.h"
#include "stoa/base/calendar.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

template <typename T>
int order(T a, T b) {
  return static_cast<int>(a > b) - static_cast<int>(a < b);
}

Placement clamped(Int128 number, int side, Physical to) {
  const IntegerRange range = range_of(to);
  const Int128 inside = std::clamp(number, range.lowest, range.highest);
  return {.neighbour = to == Physical::u128 ? Value(static_cast<UInt128>(inside)) : Value(inside),
          .side = inside == number ? side : order(number, inside)};
}

Placement beyond_all(bool is_above, Physical to) {
  const IntegerRange range = range_of(Physical::i128);
  return clamped(is_above ? range.highest : range.lowest, is_above ? 1 : -1, to);
}

Placement place_integer(Int128 number, unsigned scale, const Type& to) {
  if (scale > to.scale()) {
    const Int128 divisor = power_of_ten(scale - to.scale());
    return clamped(floor_div(number, divisor), number % divisor != 0 ? 1 : 0, to.physical());
  }
  Int128 scaled = 0;
  if (__builtin_mul_overflow(number, power_of_ten(to.scale() - scale), &scaled)) {
    return beyond_all(number > 0, to.physical());
  }
  return clamped(scaled, 0, to.physical());
}

/// A Decimal compares with a float as the float that it converts to.
std::optional<Placement> place_float(double number, const Type& to) {
  const auto factor = static_cast<double>(power_of_ten(to.scale()));
  const double nearest = std::nearbyint(number * factor);
  // Beyond these, neighbouring decimals convert to one float, or Int128 ends.
  if (std::abs(nearest) >= (to.scale() > 0 ? 0x1p51 : 0x1p127)) return std::nullopt;
  return clamped(static_cast<Int128>(nearest), order(number, nearest / factor), to.physical());
}

Placement place_among_floats(long double number, const Type& to) {
  const double nearest = to.physical() == Physical::f32 ? static_cast<float>(number) : static_cast<double>(number);
  return {.neighbour = nearest, .side = order<long double>(number, nearest)};
}

std::optional<Placement> place_number(const Value& value, const Type& from, const Type& to) {
  if (from.is_float() && std::isnan(value.as<double>())) return std::nullopt;
  if (to.is_float()) {
    if (from.scale() == 0) return place_among_floats(value.as<long double>(), to);
    return place_among_floats(value.as<double>() / static_cast<double>(power_of_ten(from.scale())), to);
  }
  if (from.is_float()) return place_float(value.as<double>(), to);
  if (from.physical() == Physical::u128 && value.as<Int128>() < 0) return beyond_all(true, to.physical());
  return place_integer(value.as<Int128>(), from.scale(), to);
}

/// A type that reads the same text as `type` but has room for values outside its range.
Type widened(const Type& type) {
  if (type.is_date()) return TypeId::date32;
  if (type.is_datetime()) return Type::datetime64(type.scale(), type.zone());
  if (type.is_decimal()) return Type::decimal(decimal_precision(16), type.scale());
  if (type.is_integer() && type.id() != TypeId::boolean && type.id() != TypeId::uint128) return TypeId::int128;
  return type;
}

std::optional<Placement> place_through(const Value& value, const Type& from, const Type& to, Call& call) {
  if (to.is_datetime() && to.zone() == nullptr) std::ignore = call.session_zone();
  const Type wide = widened(to);
  return place_constant(call.cast(make_constant(value, from), wide)->value, wide, to, call);
}

std::optional<Placement> place_text(const std::string& text, const Type& to, Call& call) {
  if (to.id() == TypeId::string) return Placement{.neighbour = text};
  if (to.is_enum()) {
    const EnumEntry* entry = to.find_enum(std::string_view(text));
    return entry != nullptr ? std::optional(Placement{.neighbour = entry->value}) : std::nullopt;
  }
  if (to.is_string()) {
    std::string padded = text;
    padded.resize(to.fixed_size());
    return Placement{.neighbour = padded,
                     .side = text.find_first_not_of('\0', padded.size()) != std::string::npos ? 1 : 0};
  }
  const auto mismatch = [&] {
    return Error(ErrorCode::type_mismatch, "Cannot convert string {} to type {}", stoa::quoted_text(text), to.name());
  };
  // A cast would drop the time of day, and so change the answer.
  if (to.is_date() && text.contains(':')) throw mismatch();
  try {
    return place_through(text, TypeId::string, to, call);
  } catch (const Error&) {
    if (to.is_number()) throw mismatch();
    throw;
  }
}

}  // namespace

bool compare_as_numbers(const Type& a, const Type& b) {
  const auto counts = [](const Type& type) {
    return type.is_enum() || type.is_datetime() || type.id() == TypeId::ipv4;
  };
  if (a.is_number() || b.is_number()) return (a.is_number() || counts(a)) && (b.is_number() || counts(b));
  return (a.is_date() && b.is_date()) || (a.is_datetime() && b.is_datetime()) || (a.is_enum() && b.is_enum());
}

std::optional<Placement> place_constant(const Value& value, const Type& from, const Type& to, Call& call) {
  if (from == to && !from.is_float()) return Placement{.neighbour = value};
  if (compare_as_numbers(from, to)) return place_number(value, from, to);
  if (from.id() == TypeId::string) return place_text(value.text(), to, call);
  if (from.is_string()) {
    return place_text(call.cast(make_constant(value, from), TypeId::string)->value.text(), to, call);
  }
  if (from.is_date() && to.is_datetime()) return place_through(value, from, to, call);
  return std::nullopt;
}

}  // namespace stoa
