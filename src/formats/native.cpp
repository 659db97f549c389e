#include "stoa/formats/native.h"

#include <numeric>

#include "formats/binary.h"
#include "stoa/columns/builder.h"
#include "stoa/columns/string_table.h"

namespace stoa {
namespace {

constexpr uint64_t key_version = 1;
constexpr uint64_t keys_follow = 0x600;  // The low byte adds the logarithm of the width of an index.

size_t dictionary_count(const Type& type) {
  size_t count = type.low_cardinality() ? 1 : 0;
  for (const Type& child : type.children()) count += dictionary_count(child);
  return count;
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

void write_data(const Type& type, const Vector& values, Buffer<char>& out) {
  const size_t rows = values.size();
  if (rows == 0) return;
  if (type.low_cardinality()) return write_low_cardinality(type, values, out);
  if (type.nullable() && values.nulls() == nullptr) out.resize(out.size() + rows, type.id() == TypeId::nothing ? 1 : 0);
  if (type.nullable() && values.nulls() != nullptr) out.append({reinterpret_cast<const char*>(values.nulls()), rows});
  if (type.id() == TypeId::nothing || (type.id() == TypeId::tuple && type.children().empty())) {
    return out.resize(out.size() + rows, '0');
  }
  if (is_scalar(type.physical())) return append_scalars(type, values, 0, rows, out);
  if (type.physical() == Physical::array) {
    for (const uint64_t end : values.offsets().subspan(1)) append_number(end, out);
  }
  for (size_t i = 0; i < type.children().size(); ++i) {
    write_data(type.children()[i], values.children()[i].flatten(), out);
  }
}

/// Reads the data of a column or, without an owner, only passes over it and gives empty vectors.
class ColumnDecoder {
 public:
  ColumnDecoder(ByteReader& input, const Owner* owner) : input_(&input), owner_(owner) {}

  Vector column(const Type& type, size_t rows) {
    for (size_t left = rows == 0 ? 0 : dictionary_count(type); left > 0; --left) {
      if (input_->get<uint64_t>() != key_version) throw wrong("has an unknown version");
    }
    return data(type, rows);
  }

 private:
  static Error wrong(std::string_view fault) {
    return {ErrorCode::incorrect_data, "A LowCardinality column {}", fault};
  }

  Vector data(const Type& type, size_t rows) {
    if (checked_count(rows, *input_) == 0) return owner_ == nullptr ? Vector() : VectorBuilder(type).finish();
    if (type.low_cardinality()) return low_cardinality(type, rows);
    if (type.physical() == Physical::array) return array(type, rows);
    if (type.physical() == Physical::tuple) return tuple(type, rows);
    const Vector marks = type.nullable() ? numbers(Physical::u8, rows) : Vector();
    const Vector values = type.is_bytes() ? strings(type, rows) : numbers(type.physical(), rows);
    if (owner_ == nullptr) return {};
    return from_wire(type, type.nullable() ? values.with_nulls(from_wire(TypeId::boolean, marks)) : values);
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

  Vector array(const Type& type, size_t rows) {
    Buffer<uint32_t> offsets(rows + 1);
    offsets[0] = 0;
    for (size_t row = 1; row <= rows; ++row) offsets[row] = array_offset(input_->get<uint64_t>());
    if (!std::ranges::is_sorted(offsets)) throw Error(ErrorCode::incorrect_data, "The offsets of an array fall");
    Vector elements = data(type.element(), offsets.back());
    return owner_ == nullptr ? Vector() : Vector::array(std::move(offsets), std::move(elements));
  }

  Vector tuple(const Type& type, size_t rows) {
    if (type.children().empty()) std::ignore = input_->get_bytes(rows);
    std::vector<Vector> members;
    for (const Type& member : type.children()) members.push_back(data(member, rows));
    return owner_ == nullptr ? Vector() : Vector::tuple(std::move(members), rows);
  }

  Vector low_cardinality(const Type& type, size_t rows) {
    const auto flags = input_->get<uint64_t>();
    if ((flags & 0x3fc) != 0x200) throw wrong("does not bring its own keys");
    const Vector keys = data(type.bare(), input_->get<uint64_t>());
    if (input_->get<uint64_t>() != rows) throw wrong("has the wrong number of rows");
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

  ByteReader* input_;
  const Owner* owner_;
};

}  // namespace

void write_native_column(const Type& type, const Vector& values, Buffer<char>& out) {
  if (values.size() == 0) return;
  for (size_t left = dictionary_count(type); left > 0; --left) append_number(key_version, out);
  write_data(type, values.flatten(), out);
}

Vector read_native_column(const Type& type, size_t rows, ByteReader& input, const Owner& owner) {
  return ColumnDecoder(input, &owner).column(type, rows);
}

void skip_native_column(const Type& type, size_t rows, ByteReader& input) {
  ColumnDecoder(input, nullptr).column(type, rows);
}

}  // namespace stoa
