#include "formats/json_scanner.h"

#include <utf8proc.h>

#include <charconv>

namespace stoa {
namespace {

int32_t take_code_unit(std::string_view& rest) {
  const std::string_view digits = rest.substr(0, 4);
  uint16_t unit = 0;
  if (std::from_chars(digits.begin(), digits.end(), unit, 16).ptr - digits.begin() != 4) {
    throw Error(ErrorCode::cannot_parse_escape_sequence, "Expected four hexadecimal digits before {}", excerpt(rest));
  }
  rest.remove_prefix(4);
  return unit;
}

void take_unicode_escape(std::string_view& rest, Buffer<char>& out) {
  int32_t code = take_code_unit(rest);
  if (code >= 0xD800 && code < 0xDC00) {
    if (!rest.starts_with("\\u")) {
      throw Error(ErrorCode::cannot_parse_escape_sequence, "The escape \\u{:x} is half of a surrogate pair", code);
    }
    std::string_view after = rest.substr(2);
    if (const int32_t low = take_code_unit(after); low >= 0xDC00 && low < 0xE000) {
      code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
      rest = after;
    }
  }
  out.reserve(out.size() + 4);
  out.resize(out.size() + utf8proc_encode_char(code, reinterpret_cast<uint8_t*>(out.end())));
}

/// A bit for each of the 64 bytes from `bytes` that is `c` once the bits of `ignored` are set.
uint64_t bits_of(const char* bytes, char c, char ignored = 0) {
  uint64_t bits = 0;
  for (size_t at = 0; at < 64; at += 16) {
    const __m128i equal = _mm_cmpeq_epi8(load<__m128i>(bytes + at) | _mm_set1_epi8(ignored), _mm_set1_epi8(c));
    bits |= static_cast<uint64_t>(_mm_movemask_epi8(equal)) << at;
  }
  return bits;
}

/// The length of an array or object, found 64 bytes at a time.
size_t nested_length(std::string_view text) {
  size_t depth = 0;
  uint64_t in_string = 0;  // All ones if the block before ended inside a string.
  uint64_t escaped_first = 0;
  for (size_t at = 0; at < text.size(); at += 64) {
    const char* block = text.data() + at;
    uint64_t escaped = std::exchange(escaped_first, 0);
    for (uint64_t slashes = bits_of(block, '\\') & ~escaped; slashes != 0;) {
      const uint64_t slash = slashes & -slashes;
      escaped |= slash << 1;
      escaped_first = slash >> 63;
      slashes &= ~(slash | (slash << 1));
    }
    uint64_t strings = bits_of(block, '"') & ~escaped;
    for (unsigned shift = 1; shift < 64; shift *= 2) strings ^= strings << shift;
    strings ^= in_string;
    in_string = -(strings >> 63);
    const uint64_t opening = bits_of(block, '{', 32);  // Square brackets differ from braces in this bit.
    for (uint64_t brackets = (opening | bits_of(block, '}', 32)) & ~strings; brackets != 0; brackets &= brackets - 1) {
      const size_t bit = __builtin_ctzl(brackets);
      depth = ((opening >> bit) & 1) != 0 ? depth + 1 : depth - 1;
      if (depth == 0) return at + bit < text.size() ? at + bit + 1 : 0;
    }
  }
  return 0;
}

}  // namespace

size_t json_value_length(std::string_view text) {
  if (text.starts_with('{') || text.starts_with('[')) return nested_length(text);
  if (!text.starts_with('"')) return word_length(text);
  for (size_t at = 1; (at = find_any(text, at, '"', '\\')) < text.size(); at += 2) {
    if (text[at] == '"') return at + 1;
  }
  return 0;
}

std::string_view take_json_value(std::string_view& rest) {
  const size_t length = json_value_length(rest);
  if (length == 0) throw unexpected_text("a whole JSON value", rest);
  return take_prefix(rest, length);
}

std::string_view take_escaped_json_string(std::string_view& rest, Buffer<char>& scratch) {
  const std::string_view start = rest;
  scratch.clear();
  while (true) {
    scratch.append(take_prefix(rest, find_any(rest, 0, '"', '\\')));
    if (take(rest, '"')) return {scratch.data(), scratch.size()};
    if (rest.size() < 2) {
      throw Error(ErrorCode::cannot_parse_quoted_string, "The string {} does not end", excerpt(start));
    }
    const std::string_view escape = take_prefix(rest, 2);
    if (escape[1] == 'u') {
      take_unicode_escape(rest, scratch);
    } else if (!unescape(escape, 0, scratch)) {
      throw Error(ErrorCode::cannot_parse_escape_sequence, "JSON has no escape {}", excerpt(escape));
    }
  }
}

}  // namespace stoa
