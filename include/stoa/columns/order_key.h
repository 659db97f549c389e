#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "stoa/columns/physical.h"

namespace stoa {

/// The unsigned integer as wide as T.
template <typename T>
using UnsignedOf = std::make_unsigned_t<
    std::conditional_t<std::is_floating_point_v<T>, std::conditional_t<sizeof(T) == 4, int32_t, int64_t>, T>>;

/// False for any type but a float.
template <typename T>
[[nodiscard]] bool is_nan(const T& value) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(value);
  return false;
}

/// An unsigned integer that compares as `value` does; -0.0 is 0.0. The key of a NaN means nothing.
template <typename T>
[[nodiscard]] UnsignedOf<T> order_key(T value) {
  using Key = UnsignedOf<T>;
  constexpr Key sign = Key{1} << ((8 * sizeof(T)) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<Key>(value + T{0});
    return bits ^ (-(bits / sign) | sign);
  } else {
    return std::is_signed_v<T> ? static_cast<Key>(value) ^ sign : value;
  }
}

template <typename T>
struct Extremes {
  T min = std::numeric_limits<T>::max();
  T max = std::numeric_limits<T>::lowest();
};

/// The lowest and highest of `count` integers.
template <typename T>
[[nodiscard]] Extremes<T> extremes_of(const T* values, size_t count) {
  Extremes<T> result;
  for (size_t i = 0; i < count; ++i) {
    result.min = values[i] < result.min ? values[i] : result.min;
    result.max = values[i] > result.max ? values[i] : result.max;
  }
  return result;
}

}  // namespace stoa
