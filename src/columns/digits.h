#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <string_view>

#include "stoa/base/bytes.h"
#include "stoa/base/int128.h"

// Numbers as digits. What writes returns the end of its text, and may overwrite the 8 bytes after that.
namespace stoa {

/// For loops over rows, where power_of_ten() takes too long.
inline constexpr auto integer_powers_of_ten = [] {
  std::array<Int128, 39> powers{};
  for (unsigned i = 0; i < powers.size(); ++i) powers[i] = power_of_ten(i);
  return powers;
}();

inline constexpr uint32_t least_of_nine_digits = 100'000'000;

/// Requires: `number` is below 100.
[[gnu::always_inline]] inline char* put_digit_pair(char* to, uint32_t number) {
  static constexpr auto pairs = [] {
    std::array<std::array<char, 2>, 100> all{};
    for (int i = 0; i < 100; ++i) all[i] = {static_cast<char>('0' + (i / 10)), static_cast<char>('0' + (i % 10))};
    return all;
  }();
  store(to, pairs[number]);
  return to + 2;
}

/// With zeros in front, up to `width` digits. Requires: `number` has at most 8 digits, and `width` is 1 to 8.
[[gnu::always_inline]] inline char* put_digits(char* to, uint32_t number, unsigned width) {
  // The fields of dates and times, whose ends are then known before their digits are.
  if (width == 2 && number < 100) return put_digit_pair(to, number);
  if (width == 4 && number < 10'000) return put_digit_pair(put_digit_pair(to, number / 100), number % 100);
  // Each step splits all lanes of the word at once, dividing by a multiplication, until a byte holds one digit.
  const uint64_t fours = (number / 10'000) | (uint64_t{number % 10'000} << 32);
  const uint64_t hundreds = ((fours * 10'486) >> 20) & 0x7F'0000'007F;
  const uint64_t pairs = hundreds | ((fours - (100 * hundreds)) << 16);
  const uint64_t tens = ((pairs * 103) >> 10) & 0xF'000F'000F'000F;
  const uint64_t digits = tens | ((pairs - (10 * tens)) << 8);
  const unsigned skipped = std::min<unsigned>(std::countr_zero(digits) / 8, 8 - width);
  store(to, (digits | 0x3030'3030'3030'3030) >> (8 * skipped));
  return to + 8 - skipped;
}

/// The most that put_integer() writes, with a sign.
template <typename T>
inline constexpr size_t integer_text_bytes = std::numeric_limits<T>::digits10 + 2;

template <typename T>
[[gnu::always_inline]] inline char* put_integer(char* to, T number) {
  if constexpr (sizeof(T) > sizeof(uint64_t)) {
    return std::to_chars(to, to + integer_text_bytes<T>, number).ptr;
  } else {
    auto rest = static_cast<uint64_t>(number);
    if constexpr (std::is_signed_v<T>) {
      *to = '-';
      to += number < 0 ? 1 : 0;
      rest = number < 0 ? -rest : rest;
    }
    constexpr uint64_t group = least_of_nine_digits;
    if (rest < group) return put_digits(to, rest, 1);
    const uint64_t high = rest / group;
    to = high < group ? put_digits(to, high, 1) : put_digits(put_digits(to, high / group, 1), high % group, 8);
    return put_digits(to, rest % group, 8);
  }
}

inline constexpr std::string_view small_hex_digits = "0123456789abcdef";
inline constexpr std::string_view capital_hex_digits = "0123456789ABCDEF";

template <const std::string_view& digits = capital_hex_digits>
char* put_hex_byte(char* to, uint8_t byte) {
  static constexpr auto pairs = [] {
    std::array<std::array<char, 2>, 256> all{};
    for (size_t i = 0; i < all.size(); ++i) all[i] = {digits[i / 16], digits[i % 16]};
    return all;
  }();
  store(to, pairs[byte]);
  return to + 2;
}

/// For each byte, its place in any of the `alphabets`, or -1.
[[nodiscard]] constexpr std::array<int8_t, 256> digit_values(std::initializer_list<std::string_view> alphabets) {
  std::array<int8_t, 256> values{};
  values.fill(-1);
  for (const std::string_view digits : alphabets) {
    for (size_t i = 0; i < digits.size(); ++i) values[static_cast<uint8_t>(digits[i])] = static_cast<int8_t>(i);
  }
  return values;
}

/// The byte that the two hex digits at `digits` stand for; negative if they are none.
[[nodiscard]] inline int hex_byte_at(const char* digits) {
  static constexpr auto values = digit_values({small_hex_digits, capital_hex_digits});
  return (16 * values[static_cast<uint8_t>(digits[0])]) | values[static_cast<uint8_t>(digits[1])];
}

}  // namespace stoa
