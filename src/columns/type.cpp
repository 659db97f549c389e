#include "stoa/columns/type.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "columns/type_names.h"
#include "stoa/base/text.h"
#include "stoa/base/time_zone.h"
#include "stoa/columns/json_shape.h"
#include "stoa/columns/packed.h"

namespace stoa {

struct Type::Details {
  std::vector<Type> children;
  std::vector<std::string> names;
  std::vector<EnumEntry> entries;
  std::vector<uint16_t> entries_by_label;
  std::vector<Type> aggregate_arguments;
  std::vector<Type> alternatives;
  size_t max_dynamic_types = 0;
  std::optional<JsonShape> shape;

  bool operator==(const Details&) const = default;
};

std::string_view interval_unit_name(IntervalUnit unit) {
  constexpr std::array names = {"Nanosecond", "Microsecond", "Millisecond", "Second",  "Minute", "Hour",
                                "Day",        "Week",        "Month",       "Quarter", "Year"};
  return names.at(static_cast<size_t>(unit));
}

Type::Type(TypeId id) : id_(id), physical_(type_families.at(static_cast<size_t>(id)).physical) {}

Type Type::of(Physical physical) {
  STOA_ASSERT(is_scalar(physical));
  if (physical == Physical::string) return TypeId::string;
  return static_cast<TypeId>(static_cast<int>(TypeId::uint8) + static_cast<int>(physical));
}

Type Type::decimal(uint64_t precision, uint64_t scale) {
  if (precision > 38 && precision <= 76) {
    throw Error(ErrorCode::not_implemented, "Decimal({}, {}) is not supported: at most 38 digits", precision, scale);
  }
  if (precision < 1 || precision > 38 || scale > precision) {
    throw Error(ErrorCode::argument_out_of_bound,
                "Decimal({}, {}) is out of bounds: the precision is 1 to 38, and the scale at most that", precision,
                scale);
  }
  Type type(TypeId::decimal);
  if (precision <= 18) type.physical_ = precision <= 9 ? Physical::i32 : Physical::i64;
  type.precision_ = static_cast<uint8_t>(precision);
  type.scale_ = static_cast<uint8_t>(scale);
  return type;
}

Type Type::datetime(const TimeZone* zone) {
  Type type(TypeId::datetime);
  type.zone_ = zone;
  return type;
}

Type Type::datetime64(uint64_t scale, const TimeZone* zone) {
  if (scale > 9) throw Error(ErrorCode::argument_out_of_bound, "DateTime64 scale {} is too large: at most 9", scale);
  Type type(TypeId::datetime64);
  type.scale_ = static_cast<uint8_t>(scale);
  type.zone_ = zone;
  return type;
}

Type Type::interval(IntervalUnit unit) {
  Type type(TypeId::interval);
  type.unit_ = unit;
  return type;
}

Type Type::fixed_string(uint64_t size) {
  constexpr uint64_t largest = 0xFFFFFF;
  if (size == 0 || size > largest) {
    throw Error(ErrorCode::argument_out_of_bound, "FixedString size {} is out of bounds (1 to {})", size, largest);
  }
  Type type(TypeId::fixed_string);
  type.fixed_size_ = static_cast<uint32_t>(size);
  return type;
}

Type Type::enumeration(TypeId id, std::vector<EnumEntry> entries) {
  if (entries.empty()) throw Error(ErrorCode::bad_arguments, "An Enum needs at least one entry");
  std::ranges::sort(entries, {}, &EnumEntry::value);
  if (const auto twice = std::ranges::adjacent_find(entries, {}, &EnumEntry::value); twice != entries.end()) {
    throw Error(ErrorCode::syntax_error, "Duplicate value {} in Enum", twice->value);
  }
  if (id == TypeId::enum8 && (entries.front().value < INT8_MIN || entries.back().value > INT8_MAX)) {
    throw Error(ErrorCode::argument_out_of_bound, "The values of an Enum8 lie between -128 and 127");
  }
  std::vector<uint16_t> by_label(entries.size());
  std::iota(by_label.begin(), by_label.end(), 0);
  const auto label = [&](uint16_t index) -> const std::string& { return entries[index].label; };
  std::ranges::sort(by_label, {}, label);
  if (const auto twice = std::ranges::adjacent_find(by_label, {}, label); twice != by_label.end()) {
    throw Error(ErrorCode::syntax_error, "Duplicate label {} in Enum", stoa::quoted_text(label(*twice)));
  }
  Type type(id);
  type.details_ =
      std::make_shared<Details>(Details{.entries = std::move(entries), .entries_by_label = std::move(by_label)});
  return type;
}

Type Type::array(Type element) {
  Type type(TypeId::array);
  type.details_ = std::make_shared<Details>(Details{.children = {std::move(element)}});
  return type;
}

Type Type::tuple(std::vector<Type> members, std::vector<std::string> names) {
  if (!names.empty() && names.size() != members.size()) {
    throw Error(ErrorCode::bad_arguments, "Either all members of a Tuple have names, or none");
  }
  std::vector<std::string> sorted = names;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    throw Error(ErrorCode::duplicate_column, "Duplicate name {} in Tuple", quoted_name(*twice));
  }
  Type type(TypeId::tuple);
  type.details_ = std::make_shared<Details>(Details{.children = std::move(members), .names = std::move(names)});
  return type;
}

Type Type::map(Type key, Type value) {
  if (key.nullable()) throw Error(ErrorCode::bad_arguments, "A Map cannot have a key of type {}", key.name());
  Type type = array(tuple({std::move(key), std::move(value)}, {"keys", "values"}));
  type.id_ = TypeId::map;
  return type;
}

Type Type::aggregate_state(std::string function, std::vector<Type> arguments) {
  Type type(TypeId::aggregate_state);
  type.aggregate_ = std::make_shared<std::string>(std::move(function));
  type.details_ = std::make_shared<Details>(Details{.aggregate_arguments = std::move(arguments)});
  return type;
}

Type Type::variant(std::vector<Type> alternatives) {
  constexpr size_t most = 255;
  std::erase(alternatives, Type());
  for (const Type& alternative : alternatives) {
    if (alternative.nullable() || is_tagged(alternative)) {
      throw Error(ErrorCode::bad_arguments, "A Variant holds NULL by itself, and cannot have the type {} inside",
                  alternative.name());
    }
  }
  std::ranges::sort(alternatives, {}, &Type::name);
  alternatives.erase(std::ranges::unique(alternatives).begin(), alternatives.end());
  if (alternatives.empty() || alternatives.size() > most) {
    throw Error(ErrorCode::bad_arguments, "A Variant has 1 to {} types, not {}", most, alternatives.size());
  }
  Type type(TypeId::variant);
  type.details_ = std::make_shared<Details>(Details{.alternatives = std::move(alternatives)});
  return type;
}

// With the default parameters these two have no details, so that they equal the types made from an id.

Type Type::dynamic(uint64_t max_types) {
  constexpr uint64_t most = 254;
  if (max_types > most) {
    throw Error(ErrorCode::unexpected_ast_structure, "The limit of dynamic types is {}, and may be at most {}",
                max_types, most);
  }
  Type type(TypeId::dynamic);
  if (max_types != default_dynamic_types)
    type.details_ = std::make_shared<Details>(Details{.max_dynamic_types = max_types});
  return type;
}

Type Type::json(JsonShape shape) {
  shape.complete();
  Type type(TypeId::json);
  if (shape != type.json_shape()) type.details_ = std::make_shared<Details>(Details{.shape = std::move(shape)});
  return type;
}

Type Type::with_simple_aggregate(std::string_view function) const {
  if (id_ == TypeId::aggregate_state) return *this;
  Type type = *this;
  type.aggregate_ = function.empty() ? nullptr : std::make_shared<std::string>(function);
  return type;
}

Type Type::bare() const {
  Type type = with_simple_aggregate("");
  type.nullable_ = false;
  type.low_cardinality_ = false;
  return type;
}

Type Type::with_nullable(bool nullable) const {
  if (nullable && (!is_scalar(physical_) || id_ == TypeId::aggregate_state)) {
    throw Error(ErrorCode::illegal_type_of_argument, "Nested type {} cannot be inside Nullable type", name());
  }
  Type type = *this;
  type.nullable_ = nullable && !is_tagged(*this);
  return type;
}

Type Type::with_low_cardinality(bool low_cardinality) const {
  if (low_cardinality && (!is_scalar(physical_) || is_packed(*this))) {
    throw Error(ErrorCode::illegal_type_of_argument, "Type {} cannot be inside LowCardinality type", name());
  }
  Type type = *this;
  type.low_cardinality_ = low_cardinality;
  return type;
}

std::span<const EnumEntry> Type::enum_entries() const {
  return details_ ? details_->entries : std::span<const EnumEntry>();
}

std::span<const Type> Type::children() const { return details_ ? details_->children : std::span<const Type>(); }

std::span<const Type> Type::aggregate_arguments() const {
  return details_ ? details_->aggregate_arguments : std::span<const Type>();
}

std::span<const Type> Type::alternatives() const { return details_ ? details_->alternatives : std::span<const Type>(); }

size_t Type::max_dynamic_types() const { return details_ ? details_->max_dynamic_types : default_dynamic_types; }

const JsonShape& Type::json_shape() const {
  static const JsonShape plain;
  return details_ && details_->shape ? *details_->shape : plain;
}

std::span<const std::string> Type::member_names() const {
  return details_ ? details_->names : std::span<const std::string>();
}

const EnumEntry* Type::find_enum(int64_t value) const {
  const std::span<const EnumEntry> entries = enum_entries();
  const auto found =
      std::ranges::lower_bound(entries, value, {}, [](const EnumEntry& e) -> int64_t { return e.value; });
  return found != entries.end() && found->value == value ? &*found : nullptr;
}

const EnumEntry* Type::find_enum(std::string_view label) const {
  STOA_ASSERT(is_enum());
  const auto label_of = [&](uint16_t index) -> std::string_view { return details_->entries[index].label; };
  const auto found = std::ranges::lower_bound(details_->entries_by_label, label, {}, label_of);
  return found != details_->entries_by_label.end() && label_of(*found) == label ? &details_->entries[*found] : nullptr;
}

bool Type::operator==(const Type& other) const {
  const auto scalars = [](const Type& t) {
    return std::tuple(t.id_, t.nullable_, t.low_cardinality_, t.precision_, t.scale_, t.unit_, t.fixed_size_, t.zone_,
                      t.aggregate());
  };
  return scalars(*this) == scalars(other) &&
         (details_ == other.details_ || (details_ && other.details_ && *details_ == *other.details_));
}

}  // namespace stoa
