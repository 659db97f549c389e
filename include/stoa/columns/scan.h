#pragma once

#include <emmintrin.h>

#include <algorithm>
#include <string_view>

#include "stoa/base/bytes.h"
#include "stoa/columns/value_text.h"

// Searching in text that lies in a Buffer, whose padding may be read.

namespace stoa {

/// The position of the first of `wanted` at or after `from`, or the size of `text`.
template <typename... Chars>
[[nodiscard]] size_t find_any(std::string_view text, size_t from, Chars... wanted) {
  for (; from < text.size(); from += sizeof(__m128i)) {
    const auto bytes = load<__m128i>(text.data() + from);
    const int hits = _mm_movemask_epi8((_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)) | ...));
    if (hits != 0) return std::min(from + __builtin_ctz(hits), text.size());
  }
  return text.size();
}

[[nodiscard]] constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

inline void skip_spaces(std::string_view& rest) {
  while (!rest.empty() && is_space(rest[0])) rest.remove_prefix(1);
}

[[nodiscard]] inline std::string_view trimmed(std::string_view text) {
  skip_spaces(text);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Skips spaces, and then `c` if it is next.
inline bool take(std::string_view& rest, char c) {
  skip_spaces(rest);
  if (!rest.starts_with(c)) return false;
  rest.remove_prefix(1);
  return true;
}

inline std::string_view take_prefix(std::string_view& rest, size_t size) {
  const std::string_view prefix(rest.data(), size);
  rest.remove_prefix(size);
  return prefix;
}

/// The length of the number or word that `text` starts with.
[[nodiscard]] inline size_t word_length(std::string_view text) {
  const auto in_word = [](char c) {
    return (c >= '0' && c <= '9') || c == '.' || c == '-' || c == '+' || ((c | 32) >= 'a' && (c | 32) <= 'z');
  };
  return std::ranges::find_if_not(text, in_word) - text.begin();
}

/// The error for input that has `rest` where it should have `expected`.
[[nodiscard]] inline Error unexpected_text(std::string_view expected, std::string_view rest) {
  return {ErrorCode::cannot_parse_input_assertion_failed, "Expected {} {}", expected,
          rest.empty() ? "at the end of the input" : "before " + excerpt(rest)};
}

inline void expect(std::string_view& rest, char c) {
  if (!take(rest, c)) throw unexpected_text(fmt::format("'{}'", c), rest);
}

/// Calls `item` at the start of each element of a list whose opening bracket has been taken.
template <typename Item>
void for_each_item(std::string_view& rest, char close, const Item& item) {
  for (bool first = true; !take(rest, close); first = false) {
    if (!first && !take(rest, ',')) throw unexpected_text(fmt::format("',' or '{}'", close), rest);
    skip_spaces(rest);
    item();
  }
}

}  // namespace stoa
