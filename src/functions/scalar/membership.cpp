#include <boost/unordered/unordered_flat_set.hpp>

#include "functions/lift.h"
#include "functions/scalar/choose.h"
#include "functions/scalar/composition.h"
#include "functions/scalar/placement.h"
#include "functions/vector_tools.h"
#include "stoa/base/settings.h"
#include "stoa/columns/hash.h"
#include "stoa/functions/registry.h"

namespace stoa {
namespace {

/// Gives 1 for the rows of a flat vector that are in some set, else 0.
using Lookup = std::function<Vector(const Vector&)>;

constexpr size_t most_compared_values = 8;
constexpr uint64_t most_bitmap_bits = uint64_t{1} << 22;
constexpr size_t most_exact_ranges = 1 << 16;

struct KeyHash {
  using is_avalanching = void;

  size_t operator()(std::string_view text) const { return hash_bytes(text); }
  size_t operator()(UInt128 key) const {
    return hash_word(static_cast<uint64_t>(key), static_cast<uint64_t>(key >> 64));
  }
};

template <typename T>
Lookup hashed_lookup(const Vector& members) {
  const std::span<const T> values = members.values<T>();
  const auto set = std::make_shared<const boost::unordered_flat_set<T, KeyHash>>(values.begin(), values.end());
  return [set, bytes = members.bytes_owner()](const Vector& keys) {
    return map_rows<T>(keys, [set = set.get()](T key) { return set->contains(key); });
  };
}

/// Requires: `members` are numbers, sorted by their own type.
template <typename T>
Lookup number_lookup(const Vector& members) {
  const std::span<const T> values = members.values<T>();
  if (values.size() <= most_compared_values) {
    return [members](const Vector& keys) {
      Vector found = constant_number<uint8_t>(0, keys.size());
      for (const T member : members.values<T>()) {
        found = either_mark(found, map_rows<T>(keys, [member](T key) { return key == member; }));
      }
      return found;
    };
  }
  const T first = values.front();
  const auto span = static_cast<T>(values.back() - first);
  if (is_float(members.physical()) || span >= most_bitmap_bits) return hashed_lookup<T>(members);
  const auto bits = std::make_shared<std::vector<uint32_t>>((span / 32) + 1);
  for (const T value : values) {
    const auto offset = static_cast<T>(value - first);
    (*bits)[offset / 32] |= 1U << (offset % 32);
  }
  return [bits, first, span](const Vector& keys) {
    return map_rows<T>(keys, [words = bits->data(), first, span](T key) -> uint8_t {
      const auto offset = static_cast<T>(key - first);
      const auto bit = static_cast<uint32_t>(std::min(offset, span));
      return (words[bit / 32] >> (bit % 32)) & static_cast<uint32_t>(offset <= span);
    });
  };
}

/// Requires: `members` are sorted.
Lookup make_lookup(const Type& type, std::span<const Value> members) {
  const Vector vector = make_vector(type, members);
  if (type.is_string()) return hashed_lookup<std::string_view>(vector);
  if (is_number(type.physical())) {
    return visit_width(byte_width(type.physical()), [&]<typename T>() { return number_lookup<T>(vector); });
  }
  return [type, lookup = hashed_lookup<std::string_view>(serialize_rows(type, vector))](const Vector& keys) {
    return lookup(serialize_rows(type, keys));
  };
}

/// Turns the constants of a set into values of the tested type.
class MemberReader {
 public:
  MemberReader(Call& call, bool matches_null) : call_(call), matches_null_(matches_null) {}

  /// Sorted, and each once. Those that no value of `type` equals are left out.
  std::vector<Value> read_set(const Type& type) {
    const Type set = call_.type(1);
    const Value& value = call_.constant(1);
    std::vector<Value> members;
    const auto add = [&](const Value& member, const Type& from) {
      if (std::optional<Value> converted = read(member, from, type)) members.push_back(std::move(*converted));
    };
    if (is_list(set, type)) {
      for (size_t i = 0; i < value.list().size(); ++i) add(value.list()[i], part_type(set, i));
    } else {
      add(value, set);
    }
    if (!std::is_sorted(members.begin(), members.end())) std::sort(members.begin(), members.end());
    members.erase(std::ranges::unique(members).begin(), members.end());
    return members;
  }

  /// Whether a constant of type `set` lists values of `type`, and is not itself one.
  static bool is_list(const Type& set, const Type& type) {
    if (is_scalar(set.physical())) return false;
    if (set.id() != type.id() || set.children().empty() || type.children().empty()) return true;
    const Type& first = set.children()[0];
    return first.id() == type.id() && (type.children()[0].id() != type.id() || is_list(first, type.children()[0]));
  }

 private:
  static const Type& part_type(const Type& type, size_t index) {
    return type.children()[type.id() == TypeId::tuple ? index : 0];
  }

  std::optional<Value> read(const Value& value, const Type& from, const Type& to) {
    if (value.is_null()) return matches_null_ && to.nullable() ? std::optional(value) : std::nullopt;
    if (to.id() == TypeId::nothing) return std::nullopt;
    if (is_scalar(from.physical()) && is_scalar(to.physical())) return read_scalar(value, from.bare(), to.bare());
    if (from.id() != to.id() || from.children().size() != to.children().size()) fail(from, to);
    Value::List parts;
    for (size_t i = 0; i < value.list().size(); ++i) {
      // Inside an array, NULL is a value like any other.
      const bool keeps_null = to.id() != TypeId::tuple && value.list()[i].is_null() && to.element().nullable();
      std::optional<Value> part = keeps_null ? Value() : read(value.list()[i], part_type(from, i), part_type(to, i));
      if (!part) return std::nullopt;
      parts.push_back(std::move(*part));
    }
    return parts;
  }

  std::optional<Value> read_scalar(const Value& value, const Type& from, const Type& to) {
    if (from == to) return value;
    if (std::optional<Placement> place = place_constant(value, from, to, call_)) {
      return place->side == 0 ? std::optional(std::move(place->neighbour)) : std::nullopt;
    }
    if (compare_as_numbers(from, to) || (from.is_string() && to.is_enum())) return std::nullopt;
    if (!to.is_string() && !to.is_date()) fail(from, to);
    return call_.cast(make_constant(value, from), to)->value;
  }

  [[noreturn]] static void fail(const Type& from, const Type& to) {
    throw Error(ErrorCode::type_mismatch, "Type mismatch in IN: cannot look for {} among values of type {}", to.name(),
                from.name());
  }

  Call& call_;
  bool matches_null_;
};

std::optional<AcceptedRanges> ranges_of(std::span<const Value> members, bool negated) {
  if (members.size() > most_exact_ranges) {
    if (negated) return std::nullopt;
    return AcceptedRanges{.ranges = {{.low = members.front(), .high = members.back()}}, .exact = false};
  }
  AcceptedRanges accepted;
  Value previous;
  for (const Value& member : members) {
    if (negated) {
      accepted.ranges.push_back(
          {.low = std::exchange(previous, member), .high = member, .low_included = false, .high_included = false});
    } else {
      accepted.ranges.push_back({.low = member, .high = member});
    }
  }
  if (negated) accepted.ranges.push_back({.low = previous, .low_included = false});
  return accepted;
}

struct Variant {
  bool negated = false;
  bool matches_null = false;
};

/// For a set that differs from row to row.
ExpressionPtr search_each_row(Call& call, bool matches_null) {
  const Type set = call.type(1);
  std::vector<ExpressionPtr> tests = {small_constant(0)};
  const auto compare = [&](const ExpressionPtr& member) {
    const ExpressionPtr same = call.call(matches_null ? "isNotDistinctFrom" : "equals", {call.argument(0), member});
    tests.push_back(call.call("ifNull", {same, small_constant(0)}));
  };
  if (!MemberReader::is_list(set, call.type(0))) {
    compare(call.argument(1));
  } else if (set.id() == TypeId::tuple) {
    for (size_t i = 0; i < set.children().size(); ++i) compare(tuple_member(call, call.argument(1), i));
  } else {
    tests.push_back(call.call("has", {call.argument(1), call.argument(0)}));
  }
  ExpressionPtr found = call.call("or", std::move(tests));
  if (matches_null || !call.type(0).nullable()) return found;
  return call.call("if", {call.call("isNull", {call.argument(0)}), make_constant({}, Type().with_nullable()), found});
}

Binding bind_membership(Variant variant, Call& call) {
  call.expect_count(2);
  const Type type = call.type(0);
  const bool matches_null = variant.matches_null || call.settings().transform_null_in;
  if (type.id() == TypeId::nothing && !matches_null) return make_constant({}, type.with_nullable());
  if (!call.is_constant(1)) {
    const ExpressionPtr found = search_each_row(call, matches_null);
    return variant.negated ? call.call("not", {found}) : found;
  }

  std::vector<Value> members = MemberReader(call, matches_null).read_set(type);
  const bool has_null = !members.empty() && members.back().is_null();
  if (has_null) members.pop_back();
  const auto run = [lookup = make_lookup(type.bare(), members), negated = variant.negated, matches_null, has_null](
                       Arguments arguments, size_t rows) {
    Vector found = lookup(arguments[0]);
    const Vector marks = arguments[0].null_marks();
    if (matches_null) found = choose(marks, constant_number<uint8_t>(has_null ? 1 : 0, rows), found);
    if (negated) found = map_rows<uint8_t>(found.flatten(), std::logical_not());
    return matches_null ? found : found.with_nulls(marks);
  };
  Kernel kernel{
      .type = Type(TypeId::uint8).with_nullable(type.nullable() && !matches_null), .run = run, .input_count = 1};
  // Floats are looked up by their bits, but ranges cannot tell 0 from -0, nor hold NaN.
  if (is_scalar(type.physical()) && !type.is_float() && !(matches_null && type.nullable())) {
    kernel.ranges = ranges_of(members, variant.negated);
  }
  return kernel;
}

}  // namespace

void register_membership(FunctionRegistry& registry) {
  const auto add = [&](const char* name, Variant variant, const char* doc) {
    registry.add({.name = name,
                  .doc = doc,
                  .example = {.sql = fmt::format("{}(2, (1, 2, 3))", name), .result = variant.negated ? "0" : "1"},
                  .nulls = NullHandling::by_kernel,
                  .kernel = [variant](Call& call) { return bind_membership(variant, call); }});
  };
  add("in", {}, "`x IN set`: 1 if `x` is in the constant tuple or array `set`, else 0.");
  add("notIn", {.negated = true}, "`x NOT IN set`: 0 if `x` is in the constant tuple or array `set`, else 1.");
  add("globalIn", {}, "`x GLOBAL IN set`: the same as `in`.");
  add("globalNotIn", {.negated = true}, "`x GLOBAL NOT IN set`: the same as `notIn`.");
  add("nullIn", {.matches_null = true}, "As `in`, but NULL equals NULL.");
  add("notNullIn", {.negated = true, .matches_null = true}, "As `notIn`, but NULL equals NULL.");
}

}  // namespace stoa
