#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stoa/columns/physical.h"

namespace stoa {

class TimeZone;
struct JsonShape;

/// The comments give the physical form where it is not the obvious one.
enum class TypeId : uint8_t {
  nothing,  ///< u8. The type of NULL and of the elements of [].
  boolean,  ///< u8, 0 or 1.
  uint8,
  uint16,
  uint32,
  uint64,
  uint128,
  int8,
  int16,
  int32,
  int64,
  int128,
  float32,
  float64,
  decimal,     ///< i32, i64 or i128 by precision: the value times 10^scale.
  date,        ///< u16 days since 1970.
  date32,      ///< i32 days since 1970.
  datetime,    ///< u32 seconds since 1970 UTC.
  datetime64,  ///< i64 units of 10^-scale seconds since 1970 UTC.
  interval,    ///< i64 units.
  enum8,       ///< i8.
  enum16,      ///< i16.
  uuid,        ///< u128 whose low half holds the first 16 digits: as on the wire, and ordered as in ClickHouse.
  ipv4,        ///< u32.
  ipv6,        ///< u128, the address as a number. The wire has its bytes reversed.
  string,
  fixed_string,  ///< Strings that all have fixed_size() bytes.
  array,
  tuple,
  map,              ///< An array of (key, value) tuples.
  aggregate_state,  ///< Strings: the stored form of an aggregate function's state.
  variant,          ///< A value of one of alternatives(), or NULL.
  dynamic,          ///< A value of any type, or NULL.
  json,             ///< An object, as values by path.
};

enum class IntervalUnit : uint8_t {
  nanosecond,
  microsecond,
  millisecond,
  second,
  minute,
  hour,
  day,
  week,
  month,
  quarter,
  year,
};

/// "Second", "Day" and so on.
[[nodiscard]] std::string_view interval_unit_name(IntervalUnit unit);

struct EnumEntry {
  std::string label;
  int16_t value = 0;

  bool operator==(const EnumEntry&) const = default;
};

/// A SQL type: immutable and cheap to copy. Nullable and LowCardinality are flags, not wrappers, so id() and the
/// other questions see through them. LowCardinality changes the name only. The factories check their arguments.
class Type {
 public:
  /// For types without parameters, and DateTime without a zone.
  Type(TypeId id = TypeId::nothing);  // NOLINT(google-explicit-constructor)

  /// Reads a name as ClickHouse spells it, with its SQL aliases (BIGINT, VARCHAR(255), ...).
  [[nodiscard]] static Type parse(std::string_view text);

  /// The plain number or String with this physical form.
  [[nodiscard]] static Type of(Physical physical);
  [[nodiscard]] static Type decimal(uint64_t precision, uint64_t scale);
  [[nodiscard]] static Type datetime(const TimeZone* zone);
  [[nodiscard]] static Type datetime64(uint64_t scale, const TimeZone* zone);
  [[nodiscard]] static Type interval(IntervalUnit unit);
  [[nodiscard]] static Type fixed_string(uint64_t size);
  [[nodiscard]] static Type enumeration(TypeId id, std::vector<EnumEntry> entries);
  [[nodiscard]] static Type array(Type element);
  [[nodiscard]] static Type tuple(std::vector<Type> members, std::vector<std::string> names = {});
  [[nodiscard]] static Type map(Type key, Type value);

  /// `function` has its parameters, as in `quantiles(0.5, 0.9)`.
  [[nodiscard]] static Type aggregate_state(std::string function, std::vector<Type> arguments);
  [[nodiscard]] static Type variant(std::vector<Type> alternatives);
  [[nodiscard]] static Type dynamic(uint64_t max_types);
  [[nodiscard]] static Type json(JsonShape shape);

  [[nodiscard]] TypeId id() const { return id_; }
  [[nodiscard]] Physical physical() const { return physical_; }
  [[nodiscard]] bool nullable() const { return nullable_; }
  [[nodiscard]] bool low_cardinality() const { return low_cardinality_; }
  [[nodiscard]] std::string name() const;

  /// As toTypeName and DESCRIBE show it: each member of a named tuple on a line of its own.
  [[nodiscard]] std::string pretty_name() const;

  /// Throws if an array, tuple or map is to be nullable.
  [[nodiscard]] Type with_nullable(bool nullable = true) const;
  [[nodiscard]] Type with_low_cardinality(bool low_cardinality = true) const;

  /// SimpleAggregateFunction(function, this type), which changes the name only. An empty `function` takes it off.
  [[nodiscard]] Type with_simple_aggregate(std::string_view function) const;

  /// Without Nullable, LowCardinality and SimpleAggregateFunction at the top.
  [[nodiscard]] Type bare() const;

  /// Bool counts as an integer, as in ClickHouse.
  [[nodiscard]] bool is_integer() const { return id_ >= TypeId::boolean && id_ <= TypeId::int128; }
  [[nodiscard]] bool is_float() const { return id_ == TypeId::float32 || id_ == TypeId::float64; }
  [[nodiscard]] bool is_decimal() const { return id_ == TypeId::decimal; }
  [[nodiscard]] bool is_number() const { return id_ >= TypeId::boolean && id_ <= TypeId::decimal; }
  [[nodiscard]] bool is_date() const { return id_ == TypeId::date || id_ == TypeId::date32; }
  [[nodiscard]] bool is_datetime() const { return id_ == TypeId::datetime || id_ == TypeId::datetime64; }
  [[nodiscard]] bool is_enum() const { return id_ == TypeId::enum8 || id_ == TypeId::enum16; }
  [[nodiscard]] bool is_string() const { return id_ == TypeId::string || id_ == TypeId::fixed_string; }

  /// Whether the values lie in memory as strings, be they text or not.
  [[nodiscard]] bool is_bytes() const { return physical_ == Physical::string; }

  [[nodiscard]] unsigned precision() const { return precision_; }

  /// Digits after the point of a Decimal or DateTime64, else 0.
  [[nodiscard]] unsigned scale() const { return scale_; }
  [[nodiscard]] size_t fixed_size() const { return fixed_size_; }
  [[nodiscard]] IntervalUnit interval_unit() const { return unit_; }

  /// The zone that the type names, or null if it follows the session's.
  [[nodiscard]] const TimeZone* zone() const { return zone_; }
  [[nodiscard]] const TimeZone& zone_or(const TimeZone& session) const { return zone_ != nullptr ? *zone_ : session; }

  /// Ordered by value.
  [[nodiscard]] std::span<const EnumEntry> enum_entries() const;

  /// Null if there is no such entry.
  [[nodiscard]] const EnumEntry* find_enum(int64_t value) const;
  [[nodiscard]] const EnumEntry* find_enum(std::string_view label) const;

  /// As in a Vector: a tuple's members, an array's element, or a map's (key, value) tuple.
  [[nodiscard]] std::span<const Type> children() const;
  [[nodiscard]] const Type& element() const { return children()[0]; }

  /// Empty for a tuple without names.
  [[nodiscard]] std::span<const std::string> member_names() const;

  /// The function of an AggregateFunction or SimpleAggregateFunction, with its parameters. Else empty.
  [[nodiscard]] std::string_view aggregate() const { return aggregate_ ? std::string_view(*aggregate_) : ""; }
  [[nodiscard]] std::span<const Type> aggregate_arguments() const;

  /// Of a Variant, ordered by name.
  [[nodiscard]] std::span<const Type> alternatives() const;
  [[nodiscard]] size_t max_dynamic_types() const;
  [[nodiscard]] const JsonShape& json_shape() const;

  bool operator==(const Type& other) const;

 private:
  struct Details;

  TypeId id_;
  Physical physical_;
  bool nullable_ = false;
  bool low_cardinality_ = false;
  uint8_t precision_ = 0;
  uint8_t scale_ = 0;
  IntervalUnit unit_ = IntervalUnit::second;
  uint32_t fixed_size_ = 0;
  const TimeZone* zone_ = nullptr;
  std::shared_ptr<const Details> details_;
  std::shared_ptr<const std::string> aggregate_;
};

/// A named column of a table, a file or a result.
struct Field {
  std::string name;
  Type type;

  bool operator==(const Field&) const = default;
};

using Schema = std::vector<Field>;

}  // namespace stoa
