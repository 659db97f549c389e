#pragma once

#include <cmath>

#include "functions/aggregate/keys.h"
#include "stoa/functions/aggregate.h"

namespace stoa {

template <bool greatest, typename T>
bool beats(const T& a, const T& b) {
  return greatest ? b < a : a < b;
}

inline bool is_narrow_number(const Type& type) {
  return is_number(type.physical()) && byte_width(type.physical()) <= sizeof(uint64_t);
}

/// Turns numbers into ranks, of which the highest wins. NaN loses to any number.
template <typename T, bool greatest>
struct Ranking {
  using Key = UnsignedOf<T>;

  /// Whether no value has the rank 0, which then stands for no value.
  static constexpr bool spares_zero = sizeof(T) < sizeof(uint64_t) || std::is_floating_point_v<T>;

  static Key key(T value) {
    const Key ranked = greatest ? order_key(value) : static_cast<Key>(~order_key(value));
    if constexpr (std::is_floating_point_v<T>) return ranked & -static_cast<Key>(!std::isnan(value));
    return ranked;
  }

  static uint64_t rank(Key key) { return uint64_t{key} + (spares_zero ? 1 : 0); }

  static T value(uint64_t rank) {
    const auto key = static_cast<Key>(rank - (spares_zero ? 1 : 0));
    return from_order_key<T>(greatest ? key : static_cast<Key>(~key));
  }
};

/// min, or max if `greatest`, of strings or of numbers of up to 64 bits. Null for other types.
[[nodiscard]] AggregatePtr make_extreme(const Type& type, bool greatest);

}  // namespace stoa
