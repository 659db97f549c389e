#include "functions/vector_tools.h"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "functions/lift.h"
#include "stoa/columns/selection.h"

namespace stoa {
namespace {

/// AVX2 has no such conversion, so this one is made of steps that vectorize. Each half goes into the low bits of a
/// power of two; taking those powers away is exact, and only the last sum rounds.
template <typename From>
double wide_to_double(From value) {
  constexpr uint64_t sign = std::is_signed_v<From> ? uint64_t{1} << 63 : 0;
  const uint64_t bits = static_cast<uint64_t>(value) ^ sign;
  const auto high = std::bit_cast<double>(std::bit_cast<uint64_t>(0x1p84) | (bits >> 32));
  const auto low = std::bit_cast<double>(std::bit_cast<uint64_t>(0x1p52) | (bits & UINT32_MAX));
  return (high - (0x1p84 + 0x1p52 + static_cast<double>(sign))) + low;
}

template <typename To, typename From>
To cast_number(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    // Out of range a plain cast is undefined. This gives what x86 does, which users of ClickHouse see.
    using Narrow = std::conditional_t<(sizeof(To) < 4 || std::is_same_v<To, int32_t>), int32_t, int64_t>;
    using Signed = std::conditional_t<sizeof(To) == 16, Int128, Narrow>;
    constexpr Signed lowest = std::numeric_limits<Signed>::min();
    constexpr From limit = -static_cast<From>(lowest);
    if constexpr (std::is_unsigned_v<To> && sizeof(To) == sizeof(Signed)) {
      if (value >= limit && value < limit * 2) return static_cast<To>(value);
    }
    return static_cast<To>(std::abs(value) < limit ? static_cast<Signed>(value) : lowest);
  } else if constexpr (std::is_same_v<To, double> && std::is_integral_v<From> && sizeof(From) == sizeof(uint64_t)) {
    return wide_to_double(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

Vector either_mark(const Vector& a, const Vector& b) {
  if (a.is_constant()) return a.values<uint8_t>()[0] != 0 ? a : b;
  if (b.is_constant()) return either_mark(b, a);
  return map_rows<uint8_t, uint8_t>(a, b, [](uint8_t x, uint8_t y) -> uint8_t { return x | y; });
}

Vector add_nulls(const Vector& vector, const Vector& marks) {
  return vector.with_nulls(either_mark(vector.null_marks(), marks));
}

Vector expand(const Vector& chosen, const Selection& selection, const Type& type) {
  if (selection.is_all()) return chosen;
  if (selection.count() == 0) return Vector::constant(type, Value::default_of(type), selection.size());
  if (chosen.is_constant()) return chosen.repeat(0, selection.size());

  // Repeating a row costs nothing unless it holds an array.
  const bool repeats_first = is_scalar(chosen.physical());
  Buffer<uint32_t> sources(selection.size(), repeats_first ? 0 : static_cast<uint32_t>(chosen.size()));
  uint32_t next = 0;
  for (const uint32_t row : selection.rows()) sources[row] = next++;
  if (repeats_first) return chosen.take(sources);
  return Vector::concat(std::array{chosen, Vector::constant(type, Value::default_of(type), 1)}).take(sources);
}

Vector cast_numbers(const Vector& numbers, Physical to) {
  const Physical from = numbers.physical();
  if (from == to) return numbers;
  if (numbers.is_coded()) return cast_numbers(numbers.flatten(), to);
  if (is_integer(from) && is_integer(to) && byte_width(from) == byte_width(to)) return numbers.reinterpret(to);
  if (numbers.is_constant()) return cast_numbers(numbers.single(), to).repeat(0, numbers.size());
  return visit_number(from, [&]<typename From>() {
    return visit_number(
        to, [&]<typename To>() { return map_rows<From>(numbers, [](From value) { return cast_number<To>(value); }); });
  });
}

Vector truth_of(const Vector& numbers) {
  if (numbers.is_constant()) return truth_of(numbers.single()).repeat(0, numbers.size());
  const Vector flat = numbers.flatten();
  return visit_number(flat.physical(),
                      [&]<typename T>() { return map_rows<T>(flat, [](T value) { return value != 0; }); });
}

}  // namespace stoa
