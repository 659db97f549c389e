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

}  // namespace stoa
