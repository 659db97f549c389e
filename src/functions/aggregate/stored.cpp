#include "functions/aggregate/stored.h"

#include "columns/short_text.h"
#include "stoa/columns/hash.h"

namespace stoa {
namespace {

bool is_own_packing(const Type& type) { return type.is_bytes() && !type.nullable(); }

/// Requires: `values` is flat all the way down.
void check_fixed_strings(const Type& type, const Vector& values) {
  for (size_t i = 0; i < type.children().size(); ++i) check_fixed_strings(type.children()[i], values.children()[i]);
  if (type.id() != TypeId::fixed_string) return;
  for (size_t row = 0; row < values.size(); ++row) {
    expect_in_state(values.is_null(row) || values.values<std::string_view>()[row].size() == type.fixed_size(),
                    "a FixedString has another size");
  }
}

/// Writes the numbers of each row from `first` on, `width` bytes apart. Returns the place of the next field.
char* put_fields(const Vector& values, char* first, size_t width) {
  const Vector flat = values.flatten();
  if (flat.physical() == Physical::tuple) {
    for (const Vector& member : flat.children()) first = put_fields(member, first, width);
    return first;
  }
  return visit_width(byte_width(flat.physical()), [&]<typename T>() {
    for (size_t at = 0; const T number : flat.values<T>()) store(first + std::exchange(at, at + width), number);
    return first + sizeof(T);
  });
}

/// Undoes put_fields(), and moves `first` on to the next field.
Vector take_fields(const Type& type, const char*& first, size_t width, size_t rows) {
  if (type.physical() == Physical::tuple) {
    std::vector<Vector> members;
    for (const Type& member : type.children()) members.push_back(take_fields(member, first, width, rows));
    return Vector::tuple(std::move(members), rows);
  }
  return visit_width(byte_width(type.physical()), [&]<typename T>() {
    const char* field = std::exchange(first, first + sizeof(T));
    Buffer<T> numbers(rows);
    for (size_t row = 0; row < rows; ++row) numbers[row] = load<T>(field + (row * width));
    return Vector(std::move(numbers)).reinterpret(type.physical());
  });
}

}  // namespace

size_t packed_width(const Type& type) {
  if (type.nullable()) return 0;
  if (type.physical() != Physical::tuple) return is_number(type.physical()) ? byte_width(type.physical()) : 0;
  size_t width = 0;
  for (const Type& member : type.children()) {
    const size_t own = packed_width(member);
    if (own == 0) return 0;
    width += own;
  }
  return width;
}

Buffer<char> pack_records(const Vector& values, size_t width) {
  Buffer<char> records(values.size() * width);
  if (values.size() > 0) put_fields(values, records.data(), width);
  return records;
}

Vector unpack_records(const Type& type, Buffer<char> records, size_t width) {
  if (is_number(type.physical())) return Vector::from_bytes(type.physical(), std::move(records));
  records.reserve(width);
  const char* first = records.data();
  return take_fields(type, first, width, records.size() / width);
}

void fail_state(std::string_view fault) { throw Error(ErrorCode::corrupted_data, "The state is damaged: {}", fault); }

Vector pack_values(const Type& type, const Vector& values) {
  if (const size_t width = packed_width(type)) return cut_into_strings(pack_records(values, width), width);
  return is_own_packing(type) ? values.flatten() : serialize_rows(type, values);
}

Vector unpack_values(const Type& type, const Vector& strings) {
  if (const size_t width = packed_width(type)) {
    const Vector flat = strings.flatten();
    Buffer<char> records(flat.size() * width);
    for (char* to = records.data(); const std::string_view text : flat.values<std::string_view>()) {
      to = put_text(to, ByteReader(text).get_bytes(width));
    }
    return unpack_records(type, std::move(records), width);
  }
  Vector values = is_own_packing(type) ? strings.flatten() : deserialize_rows(type, strings);
  check_fixed_strings(type, values);
  return values;
}

}  // namespace stoa
