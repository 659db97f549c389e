#include "formats/binary_types.h"

#include <algorithm>
#include <array>

#include "stoa/base/time_zone.h"
#include "stoa/columns/json_shape.h"
#include "stoa/columns/type_guess.h"

namespace stoa {
namespace {

/// Of the types that have parameters.
enum class Code : uint8_t {
  zoned_datetime = 0x12,
  datetime64,
  zoned_datetime64,
  fixed_string = 0x16,
  enum8,
  enum16,
  decimal32,
  decimal64,
  decimal128,
  array = 0x1E,
  tuple,
  named_tuple,
  interval = 0x22,
  nullable,
  low_cardinality = 0x26,
  map,
  variant = 0x2A,
  dynamic,
  json = 0x30,
};

using Plain = std::pair<TypeId, uint8_t>;

constexpr auto plain_codes = std::to_array<Plain>({
    {TypeId::nothing, 0x00}, {TypeId::uint8, 0x01},   {TypeId::uint16, 0x02}, {TypeId::uint32, 0x03},
    {TypeId::uint64, 0x04},  {TypeId::uint128, 0x05}, {TypeId::int8, 0x07},   {TypeId::int16, 0x08},
    {TypeId::int32, 0x09},   {TypeId::int64, 0x0A},   {TypeId::int128, 0x0B}, {TypeId::float32, 0x0D},
    {TypeId::float64, 0x0E}, {TypeId::date, 0x0F},    {TypeId::date32, 0x10}, {TypeId::datetime, 0x11},
    {TypeId::string, 0x15},  {TypeId::uuid, 0x1D},    {TypeId::ipv4, 0x28},   {TypeId::ipv6, 0x29},
    {TypeId::boolean, 0x2D},
});

/// Each level may add two to the depth of the type's name, which has to be readable.
constexpr size_t max_type_depth = 45;

void append_list(Code code, std::span<const Type> types, std::span<const std::string> names, Buffer<char>& out) {
  append_number(code, out);
  append_varint(types.size(), out);
  for (size_t i = 0; i < types.size(); ++i) {
    if (!names.empty()) append_string(names[i], out);
    append_type(types[i], out);
  }
}

void append_json(const JsonShape& shape, Buffer<char>& out) {
  append_number(Code::json, out);
  out.push_back(0);  // The version.
  append_varint(shape.max_dynamic_paths, out);
  out.push_back(static_cast<char>(shape.max_dynamic_types));
  append_varint(shape.typed_paths.size(), out);
  for (const Field& path : shape.typed_paths) {
    append_string(path.name, out);
    append_type(path.type, out);
  }
  for (const auto* texts : {&shape.skipped_paths, &shape.skipped_patterns}) {
    append_varint(texts->size(), out);
    for (const std::string& text : *texts) append_string(text, out);
  }
}

void append_enum(const Type& type, Buffer<char>& out) {
  const bool is_small = type.id() == TypeId::enum8;
  append_number(is_small ? Code::enum8 : Code::enum16, out);
  append_varint(type.enum_entries().size(), out);
  for (const EnumEntry& entry : type.enum_entries()) {
    append_string(entry.label, out);
    is_small ? append_number(static_cast<int8_t>(entry.value), out) : append_number(entry.value, out);
  }
}

void append_time(const Type& type, Buffer<char>& out) {
  if (type.id() == TypeId::datetime) {
    append_number(Code::zoned_datetime, out);
  } else {
    append_number(type.zone() != nullptr ? Code::zoned_datetime64 : Code::datetime64, out);
    out.push_back(static_cast<char>(type.scale()));
  }
  if (type.zone() != nullptr) append_string(type.zone()->name(), out);
}

class TypeReader {
 public:
  explicit TypeReader(ByteReader& input) : input_(input) {}

  Type type(size_t depth) {
    if (depth > max_type_depth)
      throw Error(ErrorCode::too_deep_recursion, "A type is nested more than {} deep", max_type_depth);
    const uint8_t code = byte();
    if (const auto* plain = std::ranges::find(plain_codes, code, &Plain::second); plain != plain_codes.end())
      return plain->first;
    return with_parameters(static_cast<Code>(code), depth + 1);
  }

 private:
  uint8_t byte() { return input_.get<uint8_t>(); }
  std::string text() { return std::string(input_.get_string()); }
  const TimeZone* zone() { return &TimeZone::named(text()); }

  template <typename Read>
  auto list(const Read& read) {
    std::vector<decltype(read())> items;
    for (size_t left = checked_count(input_.get_varint(), input_); left > 0; --left) items.push_back(read());
    return items;
  }

  Schema fields(size_t depth) {
    return list([&] { return Field{text(), type(depth)}; });
  }

  Type json(size_t depth) {
    if (byte() != 0) throw Error(ErrorCode::incorrect_data, "A JSON type has an unknown version");
    return Type::json({.max_dynamic_paths = input_.get_varint(),
                       .max_dynamic_types = byte(),
                       .typed_paths = fields(depth),
                       .skipped_paths = list([&] { return text(); }),
                       .skipped_patterns = list([&] { return text(); })});
  }

  Type with_parameters(Code code, size_t depth) {
    const auto inner = [&] { return type(depth); };
    switch (code) {
      case Code::zoned_datetime:
        return Type::datetime(zone());
      case Code::datetime64:
      case Code::zoned_datetime64: {
        const uint8_t scale = byte();
        return Type::datetime64(scale, code == Code::datetime64 ? nullptr : zone());
      }
      case Code::fixed_string:
        return Type::fixed_string(input_.get_varint());
      case Code::enum8:
        return Type::enumeration(TypeId::enum8, list([&] { return EnumEntry{text(), input_.get<int8_t>()}; }));
      case Code::enum16:
        return Type::enumeration(TypeId::enum16, list([&] { return EnumEntry{text(), input_.get<int16_t>()}; }));
      case Code::decimal32:
      case Code::decimal64:
      case Code::decimal128: {
        const uint8_t precision = byte();
        return Type::decimal(precision, byte());
      }
      case Code::array:
        return Type::array(inner());
      case Code::tuple:
        return Type::tuple(list(inner));
      case Code::named_tuple:
        return tuple_of(fields(depth));
      case Code::interval:
        if (const auto unit = static_cast<IntervalUnit>(byte()); unit <= IntervalUnit::year)
          return Type::interval(unit);
        break;
      case Code::nullable:
        return inner().with_nullable();
      case Code::low_cardinality:
        return inner().with_low_cardinality();
      case Code::map: {
        Type key = inner();
        return Type::map(std::move(key), inner());
      }
      case Code::variant:
        return Type::variant(list(inner));
      case Code::dynamic:
        return Type::dynamic(byte());
      case Code::json:
        return json(depth);
    }
    throw Error(ErrorCode::unknown_type, "The type with the binary code {} is not supported", static_cast<int>(code));
  }

  ByteReader& input_;
};

}  // namespace

void append_type(const Type& type, Buffer<char>& out) {
  if (type.low_cardinality()) append_number(Code::low_cardinality, out);
  if (type.nullable()) append_number(Code::nullable, out);
  const auto* plain = std::ranges::find(plain_codes, type.id(), &Plain::first);
  if (plain != plain_codes.end() && type.zone() == nullptr) return append_number(plain->second, out);
  if (type.is_datetime()) return append_time(type, out);
  if (type.is_enum()) return append_enum(type, out);
  switch (type.id()) {
    case TypeId::fixed_string:
      append_number(Code::fixed_string, out);
      return append_varint(type.fixed_size(), out);
    case TypeId::decimal: {
      const Code wide = type.physical() == Physical::i64 ? Code::decimal64 : Code::decimal128;
      append_number(type.physical() == Physical::i32 ? Code::decimal32 : wide, out);
      out.push_back(static_cast<char>(type.precision()));
      return out.push_back(static_cast<char>(type.scale()));
    }
    case TypeId::interval:
      append_number(Code::interval, out);
      return append_number(type.interval_unit(), out);
    case TypeId::array:
      append_number(Code::array, out);
      return append_type(type.element(), out);
    case TypeId::map:
      append_number(Code::map, out);
      for (const Type& side : type.element().children()) append_type(side, out);
      return;
    case TypeId::tuple:
      return append_list(type.member_names().empty() ? Code::tuple : Code::named_tuple, type.children(),
                         type.member_names(), out);
    case TypeId::variant:
      return append_list(Code::variant, type.alternatives(), {}, out);
    case TypeId::dynamic:
      append_number(Code::dynamic, out);
      return out.push_back(static_cast<char>(type.max_dynamic_types()));
    case TypeId::json:
      return append_json(type.json_shape(), out);
    default:
      throw Error(ErrorCode::not_implemented, "RowBinary cannot hold {} inside a Dynamic", type.name());
  }
}

Type read_type(ByteReader& input) { return TypeReader(input).type(0); }

}  // namespace stoa
