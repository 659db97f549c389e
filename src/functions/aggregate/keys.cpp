#include "functions/aggregate/keys.h"

#include <cmath>

#include "functions/lift.h"

namespace stoa {
namespace {

bool is_nan(const Vector& vector, size_t row) {
  if (vector.physical() == Physical::f32) return std::isnan(vector.values<float>()[row]);
  return vector.physical() == Physical::f64 && std::isnan(vector.values<double>()[row]);
}

/// What it appends is never a prefix of what it appends for another value.
void append_key(const Vector& vector, size_t row, Unordered unordered, Buffer<char>& out) {
  if (vector.is_null(row) || is_nan(vector, row)) {
    out.push_back(unordered == Unordered::first ? 1 : 3);
    return out.push_back(vector.is_null(row) ? 1 : 0);
  }
  out.push_back(2);
  if (vector.physical() == Physical::tuple) {
    for (const Vector& member : vector.children()) append_key(member, row, unordered, out);
  } else if (vector.physical() == Physical::array) {
    for (size_t i = vector.offsets()[row]; i < vector.offsets()[row + 1]; ++i) {
      append_key(vector.elements(), i, unordered, out);
    }
    out.push_back(0);
  } else if (vector.physical() == Physical::string) {
    for (const char byte : vector.values<std::string_view>()[row]) {
      out.push_back(byte);
      if (byte == 0) out.push_back(1);
    }
    out.resize(out.size() + 2, 0);
  } else {
    visit_number(vector.physical(), [&]<typename T>() {
      const auto key = order_key(vector.values<T>()[row]);
      for (size_t byte = sizeof(T); byte-- > 0;) out.push_back(static_cast<char>(key >> (8 * byte)));
    });
  }
}

}  // namespace

Vector order_strings(const Vector& vector, Unordered unordered) {
  Vector flat = vector.flatten_deep();
  if (flat.physical() == Physical::string) return flat;
  return build_strings(flat.size(), [&](Buffer<char>& out, size_t row) { append_key(flat, row, unordered, out); });
}

}  // namespace stoa
