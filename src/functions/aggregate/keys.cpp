#include "functions/aggregate/keys.h"

#include <cmath>

#include "columns/short_text.h"
#include "functions/lift.h"

namespace stoa {
namespace {

bool has_nan_at(const Vector& vector, size_t row) {
  if (vector.physical() == Physical::f32) return std::isnan(vector.values<float>()[row]);
  return vector.physical() == Physical::f64 && std::isnan(vector.values<double>()[row]);
}

/// Starts the key of a value that is neither NULL nor NaN.
constexpr char ordered_mark = 2;

template <typename T>
void put_number_key(char* to, T number) {
  store(to, std::byteswap(order_key(number)));
}

/// What it appends is never a prefix of what it appends for another value.
void append_key(const Vector& vector, size_t row, Unordered unordered, Buffer<char>& out) {
  if (vector.is_null(row) || has_nan_at(vector, row)) {
    out.push_back(unordered == Unordered::first ? 1 : 3);
    return out.push_back(vector.is_null(row) ? 1 : 0);
  }
  out.push_back(ordered_mark);
  if (vector.physical() == Physical::tuple) {
    for (const Vector& member : vector.children()) append_key(member, row, unordered, out);
  } else if (vector.physical() == Physical::array) {
    for (size_t i = vector.offsets()[row]; i < vector.offsets()[row + 1]; ++i) {
      append_key(vector.elements(), i, unordered, out);
    }
    out.push_back(0);
  } else if (vector.physical() == Physical::string) {
    const std::string_view text = vector.values<std::string_view>()[row];
    append_at_most(out, (2 * text.size()) + 2, [text](char* to) {
      for (const char byte : text) {
        *to++ = byte;
        if (byte == 0) *to++ = 1;
      }
      return std::fill_n(to, 2, 0);
    });
  } else {
    visit_number(vector.physical(),
                 [&]<typename T>() { put_number_key(out.extend(sizeof(T)), vector.values<T>()[row]); });
  }
}

/// The size of the keys of all rows, if they are numbers or tuples of them without NULL and NaN; else 0.
size_t fixed_key_size(const Vector& vector) {
  if (vector.physical() == Physical::tuple) {
    size_t size = 1;
    for (const Vector& member : vector.children()) {
      const size_t own = fixed_key_size(member);
      if (own == 0) return 0;
      size += own;
    }
    return size;
  }
  if (!is_number(vector.physical()) || vector.nulls() != nullptr) return 0;
  return visit_number(vector.physical(), [&]<typename T>() -> size_t {
    return std::ranges::any_of(vector.values<T>(), [](T number) { return is_nan(number); }) ? 0 : 1 + sizeof(T);
  });
}

/// Writes such keys a column at a time, into `size` bytes for each row that start as ordered_mark. Returns the place
/// after the first.
char* put_fixed_keys(const Vector& vector, char* first, size_t size) {
  ++first;
  if (vector.physical() == Physical::tuple) {
    for (const Vector& member : vector.children()) first = put_fixed_keys(member, first, size);
    return first;
  }
  return visit_number(vector.physical(), [&]<typename T>() {
    for (size_t at = 0; const T number : vector.values<T>())
      put_number_key(first + std::exchange(at, at + size), number);
    return first + sizeof(T);
  });
}

}  // namespace

Vector order_strings(const Vector& vector, Unordered unordered) {
  Vector flat = vector.flatten_deep();
  if (flat.physical() == Physical::string) return flat;
  if (const size_t size = fixed_key_size(flat); size > 0 && flat.size() > 0) {
    Buffer<char> keys(flat.size() * size, ordered_mark);
    put_fixed_keys(flat, keys.data(), size);
    return cut_into_strings(std::move(keys), size);
  }
  return build_strings(flat.size(), [&](Buffer<char>& out, size_t row) { append_key(flat, row, unordered, out); });
}

}  // namespace stoa
