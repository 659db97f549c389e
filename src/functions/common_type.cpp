#include <fmt/format.h>

#include <algorithm>

#include "functions/number_types.h"
#include "stoa/columns/packed.h"
#include "stoa/functions/aggregate_state.h"
#include "stoa/functions/expression.h"

namespace stoa {
namespace {

using Types = std::span<const Type>;

[[noreturn]] void fail(Types types) {
  std::vector<std::string> names;
  for (const Type& type : types) {
    if (std::string name = type.name(); std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
  }
  throw Error(ErrorCode::no_common_type, "There is no supertype for types {}", fmt::join(names, ", "))
      .with_hint("Cast them to one type.");
}

/// The bytes of the widest of `types` that `counts`.
size_t widest(Types types, auto counts) {
  size_t bytes = 0;
  for (const Type& type : types) {
    if (counts(type)) bytes = std::max(bytes, byte_width(type.physical()));
  }
  return bytes;
}

unsigned largest_scale(Types types) { return std::ranges::max(types, {}, &Type::scale).scale(); }

Type common_decimal(Types types) {
  if (std::ranges::any_of(types, &Type::is_float)) return TypeId::float64;
  const unsigned scale = largest_scale(types);
  unsigned digits = decimal_precision(widest(types, std::mem_fn(&Type::is_decimal)));
  for (const Type& type : types) {
    if (type.is_decimal()) continue;
    const unsigned whole_digits =
        visit_integer(type.physical(), []<typename T>() { return std::numeric_limits<T>::digits10 + 1; });
    // ClickHouse takes an Int32 and an Int64 to be one digit shorter than they can be.
    const bool is_shortened = type.id() == TypeId::int32 || type.id() == TypeId::int64;
    digits = std::max(digits, scale + whole_digits - (is_shortened ? 1 : 0));
  }
  if (digits > decimal_precision(16)) fail(types);
  return Type::decimal(decimal_precision(digits <= 9 ? 4 : (digits <= 18 ? 8 : 16)), scale);
}

Type common_number(Types types) {
  if (std::ranges::any_of(types, &Type::is_decimal)) return common_decimal(types);
  const size_t floats = widest(types, std::mem_fn(&Type::is_float));
  const size_t signeds =
      widest(types, [](const Type& type) { return type.is_integer() && is_signed(type.physical()); });
  const size_t unsigneds = widest(types, [](const Type& type) { return !is_signed(type.physical()); });
  if (floats > 0) {
    const size_t bytes = std::max({floats, 2 * signeds, 2 * unsigneds});
    if (bytes > sizeof(double)) fail(types);
    return bytes == sizeof(float) ? TypeId::float32 : TypeId::float64;
  }
  if (signeds == 0) return integer_type(unsigneds, false);
  if (unsigneds >= signeds && unsigneds >= sizeof(uint64_t)) fail(types);
  return integer_type(std::max(signeds, 2 * unsigneds), true);
}

Type common_time(Types types) {
  if (std::ranges::all_of(types, &Type::is_date)) return TypeId::date32;
  const TimeZone* zone = std::ranges::find_if(types, &Type::is_datetime)->zone();
  const auto is_wide = [](const Type& type) { return is_signed(type.physical()); };
  return std::ranges::any_of(types, is_wide) ? Type::datetime64(largest_scale(types), zone) : Type::datetime(zone);
}

Type common_nested(Types types) {
  const Type& first = types[0];
  std::vector<Type> children;
  for (size_t i = 0; i < first.children().size(); ++i) {
    std::vector<Type> alike;
    for (const Type& type : types) alike.push_back(type.children()[i]);
    children.push_back(common_type(alike));
  }
  if (first.id() == TypeId::array) return Type::array(children[0]);
  if (first.id() == TypeId::map) return Type::map(children[0].children()[0], children[0].children()[1]);
  const std::span<const std::string> names = first.member_names();
  const auto has_same_names = [&](const Type& type) { return std::ranges::equal(type.member_names(), names); };
  if (!std::ranges::all_of(types, has_same_names)) return Type::tuple(std::move(children));
  return Type::tuple(std::move(children), {names.begin(), names.end()});
}

/// Requires: one of `types` is a Variant or a Dynamic.
Type common_tagged(Types types) {
  const auto room = [](const Type& type) {
    return std::pair(type.id() == TypeId::dynamic ? type.max_dynamic_types() + 1 : 0, type.alternatives().size());
  };
  Type widest = std::ranges::max(types, {}, room);
  const auto is_held = [&](const Type& type) { return std::ranges::count(widest.alternatives(), type) > 0; };
  const auto fits = [&](const Type& type) {
    return is_tagged(type) && std::ranges::all_of(type.alternatives(), is_held);
  };
  if (widest.id() != TypeId::dynamic && !std::ranges::all_of(types, fits)) fail(types);
  return widest;
}

Type common_bare(Types types) {
  const auto all = [&](auto holds) { return std::ranges::all_of(types, holds); };
  if (types.empty()) return TypeId::nothing;
  const Type& first = types[0];
  if (all([&](const Type& type) { return type == first; })) return first;
  if (std::ranges::any_of(types, is_tagged)) return common_tagged(types);
  if (all([&](const Type& type) { return have_same_states(type, first); })) return first;
  if (all(&Type::is_number)) return common_number(types);
  if (all([](const Type& type) { return type.is_string() || type.is_enum(); })) return TypeId::string;
  if (all([](const Type& type) { return type.is_date() || type.is_datetime(); })) return common_time(types);
  if (all([](const Type& type) { return type.id() == TypeId::ipv4 || type.id() == TypeId::ipv6; })) return TypeId::ipv6;
  const auto is_like_interval = [&](const Type& type) {
    return type.id() == TypeId::interval &&
           (type.interval_unit() >= IntervalUnit::month) == (first.interval_unit() >= IntervalUnit::month);
  };
  if (all(is_like_interval)) return std::ranges::min(types, {}, &Type::interval_unit);
  const auto is_alike = [&](const Type& type) {
    return type.id() == first.id() && type.children().size() == first.children().size();
  };
  if (is_scalar(first.physical()) || !all(is_alike)) fail(types);
  return common_nested(types);
}

}  // namespace

Type common_type(Types types) {
  std::vector<Type> bare;
  for (const Type& type : types) {
    if (type.id() != TypeId::nothing) bare.push_back(type.bare());
  }
  const Type common = common_bare(bare);
  const bool nullable = std::ranges::any_of(types, &Type::nullable);
  if (nullable && !is_scalar(common.physical())) fail(types);
  return common.with_nullable(nullable).with_low_cardinality(!types.empty() &&
                                                             std::ranges::all_of(types, &Type::low_cardinality));
}

}  // namespace stoa
