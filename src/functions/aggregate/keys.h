#pragma once

#include "stoa/columns/order_key.h"
#include "stoa/columns/vector.h"

// Stand-ins for values that order as they do, so that aggregates need not be written for each type.
namespace stoa {

/// Undoes order_key().
template <typename T>
[[nodiscard]] T from_order_key(UnsignedOf<T> key) {
  using Key = UnsignedOf<T>;
  constexpr Key sign = Key{1} << ((8 * sizeof(T)) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>((key & sign) != 0 ? key ^ sign : ~key);
  } else {
    return static_cast<T>(std::is_signed_v<T> ? key ^ sign : key);
  }
}

/// The order keys of numbers of any shape, as a flat vector of `Key`. Requires: the numbers are no wider.
template <typename Key>
[[nodiscard]] Vector order_keys(const Vector& numbers) {
  Vector flat = numbers.flatten();
  if (flat.physical() == physical_of<Key>) return flat;
  Buffer<Key> keys(flat.size());
  visit_number(flat.physical(), [&]<typename T>() {
    if constexpr (sizeof(T) <= sizeof(Key)) std::ranges::transform(flat.values<T>(), keys.begin(), order_key<T>);
  });
  return Vector(std::move(keys));
}

/// Where NULL and NaN go.
enum class Unordered : uint8_t { first, last };

/// Flat strings whose bytes compare as the rows of `vector`, of any type, do.
[[nodiscard]] Vector order_strings(const Vector& vector, Unordered unordered = Unordered::last);

}  // namespace stoa
