#include "formats/binary.h"

#include "stoa/columns/packed.h"

namespace stoa {

void append_scalars(const Type& type, const Vector& values, size_t begin, size_t end, Buffer<char>& out) {
  if (type.is_bytes()) {
    for (const std::string_view text : values.values<std::string_view>().subspan(begin, end - begin)) {
      if (type.id() != TypeId::fixed_string) {
        append_string(text, out);
      } else {
        out.append(text.substr(0, type.fixed_size()));  // The filler under a NULL may have any size.
        out.resize(out.size() + type.fixed_size() - std::min(text.size(), type.fixed_size()), '\0');
      }
    }
  } else if (type.id() == TypeId::ipv6) {
    for (size_t row = begin; row < end; ++row) append_number(std::byteswap(values.values<UInt128>()[row]), out);
  } else {
    visit_width(byte_width(type.physical()), [&]<typename T>() {
      out.append({reinterpret_cast<const char*>(values.values<T>().data() + begin), (end - begin) * sizeof(T)});
    });
  }
}

uint8_t position_of(std::span<const Type> alternatives, const Type& type) {
  const auto found = std::ranges::find(alternatives, type);
  STOA_ASSERT(found != alternatives.end());
  return static_cast<uint8_t>(found - alternatives.begin());
}

Type alternative_at(std::span<const Type> alternatives, uint8_t position) {
  if (position == null_alternative) return {};
  if (position >= alternatives.size()) {
    throw Error(ErrorCode::incorrect_data, "A value has type number {}, but there are {} types", position,
                alternatives.size());
  }
  return alternatives[position];
}

void check_held_type(const Type& type) {
  if (type.nullable() || is_tagged(type)) {
    throw Error(ErrorCode::incorrect_data, "No value inside a Dynamic can have the type {}", type.name());
  }
}

Vector from_wire(const Type& type, const Vector& numbers) {
  const auto mapped = [&]<typename T>(T (*map)(T)) {
    Buffer<T> values(numbers.size());
    std::ranges::transform(numbers.values<T>(), values.begin(), map);
    const Vector result(std::move(values));
    return numbers.nulls() == nullptr ? result : result.with_nulls(numbers.null_marks());
  };
  if (type.id() == TypeId::ipv6) return mapped(+[](UInt128 address) { return std::byteswap(address); });
  if (type.id() == TypeId::boolean) return mapped(+[](uint8_t byte) { return static_cast<uint8_t>(byte != 0); });
  for (size_t row = 0; type.is_enum() && row < numbers.size(); ++row) {
    const int64_t value = type.id() == TypeId::enum8 ? numbers.values<int8_t>()[row] : numbers.values<int16_t>()[row];
    if (type.find_enum(value) == nullptr && !numbers.is_null(row)) {
      throw Error(ErrorCode::unknown_element_of_enum, "Unexpected value {} for {}", value, type.name());
    }
  }
  return numbers;
}

}  // namespace stoa
