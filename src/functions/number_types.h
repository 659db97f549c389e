#pragma once

#include <algorithm>
#include <bit>
#include <limits>

#include "stoa/columns/value.h"

// Rules for the types of numeric results.
namespace stoa {

[[nodiscard]] inline Type integer_type(size_t bytes, bool has_sign) {
  return Type::of(static_cast<Physical>(std::countr_zero(bytes) + (has_sign ? static_cast<int>(Physical::i8) : 0)));
}

[[nodiscard]] inline size_t width_of(const Type& type) { return byte_width(type.physical()); }
[[nodiscard]] inline bool has_sign(const Type& type) { return is_signed(type.physical()); }

/// Results grow to hold any outcome, but not from 64 bits to 128.
[[nodiscard]] constexpr size_t next_width(size_t bytes) { return bytes < sizeof(uint64_t) ? 2 * bytes : bytes; }

/// The most digits of a Decimal of 4, 8 or 16 bytes.
[[nodiscard]] constexpr unsigned decimal_precision(size_t bytes) { return bytes == 4 ? 9 : (bytes == 8 ? 18 : 38); }

/// The type of arithmetic between two Decimals, or a Decimal and an integer.
[[nodiscard]] inline Type decimal_result(const Type& a, const Type& b, unsigned scale) {
  if (a.is_decimal() != b.is_decimal()) return a.is_decimal() ? a : b;
  return Type::decimal(decimal_precision(std::max(width_of(a), width_of(b))), scale);
}

struct IntegerRange {
  Int128 lowest = 0;
  Int128 highest = 0;

  [[nodiscard]] bool holds(Int128 value) const { return value >= lowest && value <= highest; }
};

/// What an integer form holds, as far as Int128 goes.
[[nodiscard]] inline IntegerRange range_of(Physical physical) {
  if (physical == Physical::u128) return {.lowest = 0, .highest = std::numeric_limits<Int128>::max()};
  return visit_integer(physical, []<typename T>() {
    return IntegerRange{.lowest = static_cast<Int128>(std::numeric_limits<T>::min()),
                        .highest = static_cast<Int128>(std::numeric_limits<T>::max())};
  });
}

/// Visits the integer that a Decimal or DateTime64 is held in.
template <typename Visitor>
decltype(auto) visit_decimal(Physical physical, Visitor&& visitor) {
  if (physical == Physical::i32) return visitor.template operator()<int32_t>();
  if (physical == Physical::i64) return visitor.template operator()<int64_t>();
  return visitor.template operator()<Int128>();
}

[[noreturn]] inline void fail_decimal_overflow(const Type& type) {
  throw Error(ErrorCode::decimal_overflow, "Decimal math overflow: a value does not fit in {}", type.name());
}

}  // namespace stoa
