#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "stoa/base/error.h"
#include "stoa/base/int128.h"

namespace stoa {

/// How values lie in memory. Kernels are instantiated on these, never on SQL types.
enum class Physical : uint8_t { u8, u16, u32, u64, u128, i8, i16, i32, i64, i128, f32, f64, string, array, tuple };

[[nodiscard]] constexpr bool is_number(Physical physical) { return physical < Physical::string; }
[[nodiscard]] constexpr bool is_integer(Physical physical) { return physical < Physical::f32; }
[[nodiscard]] constexpr bool is_float(Physical physical) { return is_number(physical) && !is_integer(physical); }
[[nodiscard]] constexpr bool is_signed(Physical physical) { return is_number(physical) && physical >= Physical::i8; }
[[nodiscard]] constexpr bool is_scalar(Physical physical) { return physical <= Physical::string; }

/// The bytes of one value. Requires: is_scalar(physical).
[[nodiscard]] constexpr size_t byte_width(Physical physical) {
  if (physical == Physical::string) return sizeof(std::string_view);
  if (is_float(physical)) return physical == Physical::f32 ? 4 : 8;
  return size_t{1} << (static_cast<unsigned>(physical) % static_cast<unsigned>(Physical::i8));
}

template <typename T>
inline constexpr Physical physical_of = [] {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return Physical::string;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? Physical::f32 : Physical::f64;
  } else {
    static_assert(std::is_integral_v<T> && !std::is_same_v<T, bool>);
    return static_cast<Physical>(__builtin_ctz(sizeof(T)) + (std::is_signed_v<T> ? static_cast<int>(Physical::i8) : 0));
  }
}();

// Each visitor is a lambda with a template parameter, `[&]<typename T>() { ... }`, called with the C++ type.

/// Visits the unsigned integer of `bytes` bytes: for code that moves values without reading them.
template <typename Visitor>
decltype(auto) visit_width(size_t bytes, Visitor&& visitor) {
  switch (bytes) {
    case 1:
      return visitor.template operator()<uint8_t>();
    case 2:
      return visitor.template operator()<uint16_t>();
    case 4:
      return visitor.template operator()<uint32_t>();
    case 8:
      return visitor.template operator()<uint64_t>();
    default:
      STOA_ASSERT(bytes == 16);
      return visitor.template operator()<UInt128>();
  }
}

template <typename Visitor>
decltype(auto) visit_integer(Physical physical, Visitor&& visitor) {
  STOA_ASSERT(is_integer(physical));
  return visit_width(byte_width(physical), [&]<typename T>() -> decltype(auto) {
    if (is_signed(physical)) return visitor.template operator()<std::make_signed_t<T>>();
    return visitor.template operator()<T>();
  });
}

template <typename Visitor>
decltype(auto) visit_number(Physical physical, Visitor&& visitor) {
  if (physical == Physical::f32) return visitor.template operator()<float>();
  if (physical == Physical::f64) return visitor.template operator()<double>();
  return visit_integer(physical, visitor);
}

/// Numbers and std::string_view.
template <typename Visitor>
decltype(auto) visit_scalar(Physical physical, Visitor&& visitor) {
  if (physical == Physical::string) return visitor.template operator()<std::string_view>();
  return visit_number(physical, visitor);
}

}  // namespace stoa
