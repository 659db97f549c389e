#pragma once

#include <emmintrin.h>

#include <array>
#include <bit>
#include <bitset>
#include <cstdint>
#include <string_view>

#include "stoa/base/bytes.h"

namespace stoa {

/// For searches in text: std::string_view::find_first_of() and its kin call memchr for each byte.
class ByteSet {
 public:
  constexpr explicit ByteSet(std::string_view bytes) {
    for (const uint8_t byte : bytes) has_[byte] = true;
  }

  [[nodiscard]] constexpr ByteSet operator|(ByteSet other) const {
    for (size_t byte = 0; byte < has_.size(); ++byte) other.has_[byte] |= has_[byte];
    return other;
  }

  [[nodiscard]] constexpr bool has(char byte) const { return has_[static_cast<uint8_t>(byte)]; }

  /// How many bytes at the start of `text` are in the set.
  [[nodiscard]] size_t span(std::string_view text) const { return run<true>(text); }

  /// The place of the first byte of `text` that is in the set, or else its size.
  [[nodiscard]] size_t find(std::string_view text) const { return run<false>(text); }

 private:
  template <bool inside>
  [[nodiscard, gnu::always_inline]] size_t run(std::string_view text) const {
    size_t size = 0;
    while (size < text.size() && has(text[size]) == inside) ++size;
    return size;
  }

  std::array<bool, 256> has_{};
};

inline constexpr ByteSet ascii_digits("0123456789");
inline constexpr ByteSet ascii_letters("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
inline constexpr ByteSet ascii_letters_and_digits = ascii_letters | ascii_digits;

/// The place of the first of a few `bytes` in `text`, or else its size.
template <char... bytes>
[[nodiscard, gnu::always_inline]] inline size_t find_first(std::string_view text) {
  size_t at = 0;
  for (; at + sizeof(__m128i) <= text.size(); at += sizeof(__m128i)) {
    const auto lanes = load<__m128i>(text.data() + at);
    const unsigned hits = _mm_movemask_epi8((_mm_cmpeq_epi8(lanes, _mm_set1_epi8(bytes)) | ...));
    if (hits != 0) return at + std::countr_zero(hits);
  }
  while (at < text.size() && ((text[at] != bytes) && ...)) ++at;
  return at;
}

[[nodiscard]] inline std::bitset<256> bytes_in(std::string_view text) {
  std::bitset<256> bytes;
  for (const uint8_t byte : text) bytes[byte] = true;
  return bytes;
}

[[nodiscard]] inline bool is_ascii(std::string_view text) noexcept {
  uint8_t bits = 0;
  for (const uint8_t byte : text) bits |= byte;
  return bits < 0x80;
}

}  // namespace stoa
