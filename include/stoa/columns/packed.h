#pragma once

#include <bit>
#include <string>
#include <string_view>
#include <vector>

#include "stoa/base/bytes.h"
#include "stoa/columns/builder.h"

// Values of Variant, Dynamic and JSON lie in vectors as strings, in a packed form. Equal values have equal bytes, and
// bytes sort as values do, so operators need not know these types. docs/storage-format.md has the bytes.

namespace stoa {

/// Variant and Dynamic, whose values are the name of a type, a zero byte and a packed value of that type. They hold
/// NULL as a value, never as a mark.
[[nodiscard]] inline bool is_tagged(const Type& type) {
  return type.id() == TypeId::variant || type.id() == TypeId::dynamic;
}

[[nodiscard]] inline bool is_packed(const Type& type) { return is_tagged(type) || type.id() == TypeId::json; }

/// It sorts after the name of any type.
inline constexpr std::string_view tagged_null = "\xFF";

[[nodiscard]] inline bool is_tagged_null(std::string_view value) { return value.empty() || value[0] == tagged_null[0]; }

/// What a column of a packed type holds where nothing was given.
[[nodiscard]] std::string_view packed_default(const Type& type);

struct Tagged {
  /// Requires: `value` is not NULL.
  explicit Tagged(std::string_view value)
      : type(value.substr(0, value.find('\0'))), payload(value.substr(std::min(type.size() + 1, value.size()))) {}

  std::string_view type;
  std::string_view payload;
};

inline void pack_tag(std::string_view type, std::string& out) {
  out += type;
  out += '\0';
}

/// Whether a value is all of a payload, or a part of one that has to show where it ends.
enum class Reach : uint8_t { whole, part };

// The bytes before a value of a Nullable type, and before each element and the end of an array.
inline constexpr char packed_present = 0;
inline constexpr char packed_absent = 1;
inline constexpr char packed_end = 0;
inline constexpr char packed_element = 1;

/// The unsigned integer whose bytes sort as `number` does.
template <typename T>
[[nodiscard]] auto packed_bits(T number) {
  if constexpr (std::is_floating_point_v<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    constexpr Bits sign = Bits{1} << ((8 * sizeof(T)) - 1);
    const auto bits = std::bit_cast<Bits>(number);
    return std::byteswap((bits & sign) != 0 ? ~bits : bits | sign);
  } else {
    using Bits = std::make_unsigned_t<T>;
    constexpr Bits sign = std::is_signed_v<T> ? Bits{1} << ((8 * sizeof(T)) - 1) : 0;
    return std::byteswap(static_cast<Bits>(static_cast<Bits>(number) ^ sign));
  }
}

template <typename T>
void pack_number(T number, std::string& out) {
  ByteWriter(out).put(packed_bits(number));
}

/// Appends a string, or a value that is packed already.
void pack_bytes(std::string_view bytes, Reach reach, std::string& out);

/// Requires: `values` is flat in all its children.
void pack_value(const Type& type, const Vector& values, size_t row, Reach reach, std::string& out);
void pack_default(const Type& type, Reach reach, std::string& out);

/// Adds the value that all of `payload` is.
void unpack_value(std::string_view payload, VectorBuilder& out);

/// `values`, which have any shape and no NULL marks at the top, each after `tag`. A flat vector.
[[nodiscard]] Vector pack_values(const Type& type, const Vector& values, std::string_view tag);

/// `values`, of any type that is not tagged and of any shape, as a flat vector of Dynamic.
[[nodiscard]] Vector to_tagged(const Type& type, const Vector& values);

/// The type that a value of `type` has inside a Dynamic.
[[nodiscard]] inline Type tag_type(const Type& type) {
  return type.bare().with_low_cardinality(type.low_cardinality());
}

/// What holds either a value of `type` or the lack of one: Nullable(type) if there is such a type, else `type`.
[[nodiscard]] Type optional_type(const Type& type);

/// Those of the tagged `values` that have `type`, as optional_type(type), with the default for all others.
[[nodiscard]] Vector tagged_element(const Vector& values, const Type& type);

/// Unpacks tagged values into a vector for each type.
class TypeGroups {
 public:
  static constexpr uint32_t no_group = UINT32_MAX;

  struct Place {
    uint32_t group = no_group;  ///< None for NULL.
    uint32_t row = 0;
  };

  TypeGroups() = default;

  /// Adds all rows of a vector of any shape, and finishes.
  explicit TypeGroups(const Vector& tagged);

  /// Opens a group for values that come without a tag. Groups are numbered from 0 as they are opened.
  void open(const Type& type);
  void add(uint32_t group, std::string_view payload);
  void add(std::string_view tagged);

  /// Makes values().
  void finish();

  [[nodiscard]] size_t size() const { return builders_.size(); }
  [[nodiscard]] const Type& type(size_t group) const { return builders_[group].type(); }
  [[nodiscard]] const Vector& values(size_t group) const { return values_[group]; }

  /// Where each value went, in the order of adding.
  [[nodiscard]] std::span<const Place> places() const { return places_; }

 private:
  std::vector<std::string> tags_;
  std::vector<VectorBuilder> builders_;
  std::vector<Vector> values_;
  Buffer<Place> places_;
};

/// The rows that `places` name among `pieces`, which are of `type`, with the default where they name no group.
[[nodiscard]] Vector interleave(const Type& type, std::vector<Vector> pieces,
                                std::span<const TypeGroups::Place> places);

}  // namespace stoa
