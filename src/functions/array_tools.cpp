#include "functions/array_tools.h"

#include "stoa/columns/string_table.h"

namespace stoa {

ValueIds::ValueIds(const Type& type, const Vector& values) : ids(values.size()) {
  const Vector keys = type.is_string() && values.nulls() == nullptr ? values.flatten() : serialize_rows(type, values);
  StringTable table;
  std::ranges::transform(keys.values<std::string_view>(), ids.begin(), [&](std::string_view key) {
    table.reserve(1);
    return table.insert(key, hash_bytes(key), std::identity());
  });
  count = table.size();
}

Type lookup_type(const Type& element, const Type& needle) {
  const bool nullable = element.nullable() || needle.nullable();
  if (element.is_number() && needle.is_number() && element.is_float() != needle.is_float())
    return Type(TypeId::float64).with_nullable(nullable);
  const auto is_whole = [](const Type& type) { return type.is_integer() || type.is_enum(); };
  if (is_whole(element) && is_whole(needle) &&
      (element.is_enum() != needle.is_enum() || is_signed(element.physical()) != is_signed(needle.physical()))) {
    const bool is_wide = std::max(byte_width(element.physical()), byte_width(needle.physical())) >= sizeof(uint64_t);
    if (is_wide || element.is_enum() || needle.is_enum()) {
      return Type(is_wide ? TypeId::int128 : TypeId::int64).with_nullable(nullable);
    }
  }
  return common_type(std::array{element, needle});
}

}  // namespace stoa
