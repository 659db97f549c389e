#include "functions/aggregate/stored.h"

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

}  // namespace

void fail_state(std::string_view fault) { throw Error(ErrorCode::corrupted_data, "The state is damaged: {}", fault); }

Vector pack_values(const Type& type, const Vector& values) {
  return is_own_packing(type) ? values.flatten() : serialize_rows(type, values);
}

Vector unpack_values(const Type& type, const Vector& strings) {
  Vector values = is_own_packing(type) ? strings.flatten() : deserialize_rows(type, strings);
  check_fixed_strings(type, values);
  return values;
}

}  // namespace stoa
