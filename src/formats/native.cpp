#include "stoa/formats/native.h"

#include <numeric>

#include "formats/binary.h"
#include "stoa/columns/builder.h"
#include "stoa/columns/packed.h"
#include "stoa/columns/string_table.h"

namespace stoa {
namespace {

constexpr uint64_t key_version = 1;
constexpr uint64_t keys_follow = 0x600;  // The low byte adds the logarithm of the width of an index.

// The forms that are spoken here: JSON as strings, Dynamic as a Variant of the types in the block, and a Variant with
// a byte for each row.
constexpr uint64_t json_version = 1;
constexpr uint64_t dynamic_version = 1;
constexpr uint64_t variant_version = 0;

/// Among the types of a Dynamic lies one of this name, for values that ClickHouse keeps apart. Here it is Nothing.
constexpr std::string_view shared_variant = "SharedVariant";

std::vector<Type> with_shared_variant(std::vector<Type> types) {
  if (types.size() >= null_alternative)
    throw Error(ErrorCode::incorrect_data, "A Dynamic has {} types in one block of Native, which allows 254",
                types.size());
  types.emplace_back(TypeId::nothing);
  std::ranges::sort(types, {},
                    [](const Type& type) { return type == Type() ? std::string(shared_variant) : type.name(); });
  return types;
}

/// A flat vector of a tagged type, taken apart.
struct Alternatives {
  Alternatives(const Type& type, const Vector& tagged) : types(type.alternatives().begin(), type.alternatives().end()) {
    const TypeGroups groups(tagged);
    if (type.id() == TypeId::dynamic) {
      for (size_t group = 0; group < groups.size(); ++group) types.push_back(groups.type(group));
      types = with_shared_variant(std::move(types));
    }
    for (const Type& alternative : types) values.push_back(VectorBuilder(alternative).finish());
    Buffer<uint8_t> by_group(groups.size());
    for (size_t group = 0; group < groups.size(); ++group) {
      by_group[group] = position_of(types, groups.type(group));
      values[by_group[group]] = groups.values(group);
    }
    for (const TypeGroups::Place place : groups.places()) {
      positions.push_back(
          static_cast<char>(place.group == TypeGroups::no_group ? null_alternative : by_group[place.group]));
    }
  }

  std::vector<Type> types;
  std::vector<Vector> values;
  Buffer<char> positions;
};

void write_prefix(const Type& type, const Vector& values, Buffer<char>& out) {
  if (type.low_cardinality()) append_number(key_version, out);
  if (type.id() == TypeId::json) append_number(json_version, out);
  for (size_t i = 0; i < type.children().size(); ++i)
    write_prefix(type.children()[i], values.flatten().children()[i], out);
  if (!is_tagged(type)) return;
  const Alternatives parts(type, values);
  if (type.id() == TypeId::dynamic) {
    append_number(dynamic_version, out);
    append_varint(parts.types.size() - 1, out);  // Once as the limit and once as the count.
    append_varint(parts.types.size() - 1, out);
    for (const Type& held : parts.types) {
      if (held != Type()) append_string(held.name(), out);
    }
  }
  append_number(variant_version, out);
  for (size_t i = 0; i < parts.types.size(); ++i) write_prefix(parts.types[i], parts.values[i], out);
}

/// The keys of a LowCardinality column but for the first, which is NULL or unused, and each row's key counted from 0.
Vector find_keys(const Vector& values, Buffer<uint32_t>& indexes) {
  if (values.physical() != Physical::string) {
    std::iota(indexes.begin(), indexes.end(), 0);
    return values;
  }
  StringTable table;
  std::ranges::transform(values.values<std::string_view>(), indexes.begin(), [&](std::string_view text) {
    table.reserve(1);
    return table.insert(text, hash_bytes(text), std::identity());
  });
  return {Buffer<std::string_view>(table.strings()), values.bytes_owner()};
}

void write_low_cardinality(const Type& type, const Vector& values, Buffer<char>& out) {
  Buffer<uint32_t> indexes(values.size());
  const Vector keys = find_keys(values, indexes);
  const unsigned width_log = (keys.size() > UINT8_MAX ? 1 : 0) + (keys.size() > UINT16_MAX ? 1 : 0);
  append_number(keys_follow + width_log, out);
  append_number<uint64_t>(keys.size() + 1, out);
  append_scalars(type, Vector::constant(type.bare(), Value::default_of(type.bare()), 1).flatten(), 0, 1, out);
  append_scalars(type, keys, 0, keys.size(), out);
  append_number<uint64_t>(values.size(), out);
  visit_width(size_t{1} << width_log, [&]<typename T>() {
    for (size_t row = 0; row < values.size(); ++row) {
      append_number(static_cast<T>(values.is_null(row) ? 0 : indexes[row] + 1), out);
    }
  });
}

void write_data(const Type& type, const Vector& values, const TextOptions& json_text, Buffer<char>& out) {
  const size_t rows = values.size();
  if (rows == 0) return;
  if (type.low_cardinality()) return write_low_cardinality(type, values, out);
  if (type.nullable() && values.nulls() == nullptr) out.resize(out.size() + rows, type.id() == TypeId::nothing ? 1 : 0);
  if (type.nullable() && values.nulls() != nullptr) out.append({reinterpret_cast<const char*>(values.nulls()), rows});
  if (type.id() == TypeId::nothing || (type.id() == TypeId::tuple && type.children().empty())) {
    return out.resize(out.size() + rows, '0');
  }
  if (type.id() == TypeId::json)
    return append_scalars(TypeId::string, to_strings(type, values, json_text), 0, rows, out);
  if (is_tagged(type)) {
    const Alternatives parts(type, values);
    out.append(parts.positions);
    for (size_t i = 0; i < parts.types.size(); ++i) write_data(parts.types[i], parts.values[i], json_text, out);
    return;
  }
  if (is_scalar(type.physical())) return append_scalars(type, values, 0, rows, out);
  if (type.physical() == Physical::array) {
    for (const uint64_t end : values.offsets().subspan(1)) append_number(end, out);
  }
  for (size_t i = 0; i < type.children().size(); ++i) {
    write_data(type.children()[i], values.children()[i].flatten(), json_text, out);
  }
}

size_t checked_count(uint64_t count, StreamReader& input) {
  input.require(count);
  return count;
}

using stoa::checked_count;

/// Reads the data of a column or, without an owner, only passes over it and gives empty vectors.
template <typename Input>
class ColumnDecoder {
 public:
  ColumnDecoder(Input& input, const Owner* owner, const TextOptions& json_text)
      : input_(&input), owner_(owner), json_text_(&json_text) {}

  Vector column(const Type& type, size_t rows) {
    return data(rows == 0 ? Layout{.type = type} : prefix(type, 0), rows);
  }

 private:
  /// A type, with the children of a composite or the alternatives that the block has of a tagged type.
  struct Layout {
    Type type;
    std::vector<Layout> parts;
  };

  void expect_version(uint64_t version, const Type& type, std::string_view hint) {
    if (const auto found = input_->template get<uint64_t>(); found != version) {
      throw Error(ErrorCode::not_implemented, "Version {} of {} in Native is not supported", found, type.name())
          .with_hint(hint);
    }
  }

  Layout prefix(const Type& type, size_t depth) {
    constexpr size_t max_depth = 200;
    if (depth > max_depth)
      throw Error(ErrorCode::too_deep_recursion, "A column is nested more than {} deep", max_depth);
    if (type.low_cardinality() && input_->template get<uint64_t>() != key_version)
      throw wrong("has an unknown version");
    if (type.id() == TypeId::json) {
      expect_version(json_version, type, "Send it as strings, with output_format_native_write_json_as_string = 1.");
    }
    const std::span<const Type> known = is_tagged(type) ? type.alternatives() : type.children();
    const std::vector<Type> parts =
        type.id() == TypeId::dynamic ? dynamic_types(type) : std::vector(known.begin(), known.end());
    if (is_tagged(type)) expect_version(variant_version, type, "");
    Layout layout{.type = type};
    for (const Type& part : parts) layout.parts.push_back(prefix(part, depth + 1));
    return layout;
  }

  std::vector<Type> dynamic_types(const Type& type) {
    expect_version(dynamic_version, type, "");
    std::ignore = input_->get_varint();
    std::vector<Type> types;
    for (size_t left = input_->get_varint(); left > 0; --left)
      check_held_type(types.emplace_back(Type::parse(input_->get_string())));
    return with_shared_variant(std::move(types));
  }

  Vector tagged(const Layout& layout, size_t rows) {
    std::vector<uint32_t> counts(layout.parts.size());
    Buffer<TypeGroups::Place> places;
    for (const char byte : input_->get_bytes(rows)) {
      const auto position = static_cast<uint8_t>(byte);
      if (position != null_alternative && (position >= counts.size() || layout.parts[position].type == Type())) {
        throw Error(ErrorCode::incorrect_data, "A value of {} has a type that the block does not name",
                    layout.type.name());
      }
      places.push_back(position == null_alternative ? TypeGroups::Place()
                                                    : TypeGroups::Place{position, counts[position]++});
    }
    std::vector<Vector> pieces;
    for (size_t i = 0; i < counts.size(); ++i) {
      const Vector values = data(layout.parts[i], counts[i]);
      if (owner_ != nullptr) pieces.push_back(to_tagged(layout.parts[i].type, values));
    }
    return owner_ == nullptr ? Vector() : interleave(layout.type, std::move(pieces), places);
  }

  [[nodiscard]] Vector objects(const Type& type, const Vector& texts) const {
    const TextParser parser(type, *json_text_);
    VectorBuilder values(type);
    for (size_t row = 0; const std::string_view text : texts.values<std::string_view>()) {
      if (texts.is_null(row++)) {
        values.push_default();
      } else if (const ParseStatus status = parser.parse(text, values); status != ParseStatus::ok) {
        throw parser.error(status, text);
      }
    }
    return values.finish();
  }

  static Error wrong(std::string_view fault) {
    return {ErrorCode::incorrect_data, "A LowCardinality column {}", fault};
  }

  Vector data(const Layout& layout, size_t rows) {
    const Type& type = layout.type;
    if (checked_count(rows, *input_) == 0) return owner_ == nullptr ? Vector() : VectorBuilder(type).finish();
    if (type.low_cardinality()) return low_cardinality(type, rows);
    if (type.physical() == Physical::array) return array(layout, rows);
    if (type.physical() == Physical::tuple) return tuple(layout, rows);
    if (is_tagged(type)) return tagged(layout, rows);
    const Vector marks = type.nullable() ? numbers(Physical::u8, rows) : Vector();
    const Vector values = type.is_bytes() ? strings(type, rows) : numbers(type.physical(), rows);
    if (owner_ == nullptr) return {};
    const Vector marked = type.nullable() ? values.with_nulls(from_wire(TypeId::boolean, marks)) : values;
    return type.id() == TypeId::json ? objects(type, marked) : from_wire(type, marked);
  }

  Vector numbers(Physical physical, size_t rows) {
    const std::span<const char> bytes = input_->get_bytes(rows * byte_width(physical));
    return owner_ == nullptr ? Vector() : Vector::from_bytes(physical, Buffer<char>(bytes));
  }

  Vector strings(const Type& type, size_t rows) {
    if (owner_ == nullptr) {
      for (size_t row = 0; row < rows; ++row) std::ignore = get_string_value(type, *input_);
      return {};
    }
    Buffer<std::string_view> views(rows);
    for (std::string_view& view : views) view = get_string_value(type, *input_);
    return {std::move(views), *owner_};
  }

  Vector array(const Layout& layout, size_t rows) {
    Buffer<uint32_t> offsets(rows + 1);
    offsets[0] = 0;
    for (size_t row = 1; row <= rows; ++row) offsets[row] = array_offset(input_->template get<uint64_t>());
    if (!std::ranges::is_sorted(offsets)) throw Error(ErrorCode::incorrect_data, "The offsets of an array fall");
    Vector elements = data(layout.parts[0], offsets.back());
    return owner_ == nullptr ? Vector() : Vector::array(std::move(offsets), std::move(elements));
  }

  Vector tuple(const Layout& layout, size_t rows) {
    if (layout.parts.empty()) std::ignore = input_->get_bytes(rows);
    std::vector<Vector> members;
    for (const Layout& member : layout.parts) members.push_back(data(member, rows));
    return owner_ == nullptr ? Vector() : Vector::tuple(std::move(members), rows);
  }

  Vector low_cardinality(const Type& type, size_t rows) {
    const auto flags = input_->template get<uint64_t>();
    if ((flags & 0x3fc) != 0x200) throw wrong("does not bring its own keys");
    const Vector keys = data({.type = type.bare()}, input_->template get<uint64_t>());
    if (input_->template get<uint64_t>() != rows) throw wrong("has the wrong number of rows");
    const size_t width = size_t{1} << (flags & 3);
    const std::string_view bytes = input_->get_bytes(rows * width);
    if (owner_ == nullptr) return {};
    Buffer<uint32_t> indexes(rows);
    visit_width(width, [&]<typename T>() {
      for (size_t row = 0; row < rows; ++row) {
        indexes[row] = static_cast<uint32_t>(std::min<UInt128>(load<T>(&bytes[row * width]), UINT32_MAX));
      }
    });
    if (std::ranges::max(indexes) >= keys.size()) throw wrong("has an index past its keys");
    if (!type.nullable()) return keys.take(indexes);
    Buffer<uint8_t> marks(keys.size(), 0);
    marks[0] = 1;
    return keys.with_nulls(Vector(std::move(marks))).take(indexes);
  }

  Input* input_;
  const Owner* owner_;
  const TextOptions* json_text_;
};

}  // namespace

void write_native_column(const Type& type, const Vector& values, Buffer<char>& out, const TextOptions& json_text) {
  if (values.size() == 0) return;
  const Vector flat = values.flatten();
  write_prefix(type, flat, out);
  write_data(type, flat, json_text, out);
}

Vector read_native_column(const Type& type, size_t rows, ByteReader& input, const Owner& owner,
                          const TextOptions& json_text) {
  return ColumnDecoder(input, &owner, json_text).column(type, rows);
}

void skip_native_column(const Type& type, size_t rows, ByteReader& input) {
  ColumnDecoder(input, nullptr, {}).column(type, rows);
}

void skip_native_column(const Type& type, size_t rows, StreamReader& input) {
  ColumnDecoder(input, nullptr, {}).column(type, rows);
}

}  // namespace stoa
