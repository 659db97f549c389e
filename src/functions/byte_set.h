#pragma once

#include <emmintrin.h>

#include <array>
#include <bit>
#include <bitset>
#include <concepts>
#include <cstdint>
#include <string_view>

#include "functions/text_search.h"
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
[[nodiscard, gnu::always_inline]] inline size_t find_first(std::string_view text, std::same_as<char> auto... bytes) {
  if (text.size() < sizeof(__m128i)) {
    size_t at = 0;
    while (at < text.size() && ((text[at] != bytes) && ...)) ++at;
    return at;
  }
  for (size_t next = 0; next < text.size(); next += sizeof(__m128i)) {
    const size_t at = std::min(next, text.size() - sizeof(__m128i));
    const auto lanes = load<__m128i>(text.data() + at);
    const unsigned hits = _mm_movemask_epi8((_mm_cmpeq_epi8(lanes, _mm_set1_epi8(bytes)) | ...));
    if (hits != 0) return at + std::countr_zero(hits);
  }
  return text.size();
}

/// As find_text(), without a call for a needle of one byte.
[[nodiscard, gnu::always_inline]] inline size_t find_needle(std::string_view text, std::string_view needle) {
  if (needle.size() != 1) return find_text(text, needle);
  const size_t at = find_first(text, needle[0]);
  return at < text.size() ? at : std::string_view::npos;
}

[[nodiscard]] inline std::bitset<256> bytes_in(std::string_view text) {
  std::bitset<256> bytes;
  for (const uint8_t byte : text) bytes[byte] = true;
  return bytes;
}

[[nodiscard]] inline bool is_ascii(std::string_view text) noexcept {
  uint64_t bits = 0;
  if (text.size() < sizeof(bits)) {
    for (const uint8_t byte : text) bits |= byte;
  } else {
    bits = load<uint64_t>(text.end() - sizeof(bits));
    for (size_t at = 0; at + sizeof(bits) < text.size(); at += sizeof(bits)) bits |= load<uint64_t>(text.data() + at);
  }
  return (bits & 0x8080'8080'8080'8080) == 0;
}

}  // namespace stoa
