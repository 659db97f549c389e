#include "stoa/sql/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace stoa::sql {
namespace {

using Kind = Token::Kind;
constexpr size_t npos = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_bit(char c) { return c == '0' || c == '1'; }
bool is_hex(char c) { return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F'); }
bool is_word(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_word_or_dollar(char c) { return is_word(c) || c == '$'; }
bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
char char_at(std::string_view text, size_t index) { return index < text.size() ? text[index] : '\0'; }
bool is_letter_at(std::string_view text, size_t index, char lower) { return (char_at(text, index) | 0x20) == lower; }

size_t skip_while(std::string_view text, size_t from, bool (*wanted)(char)) {
  while (from < text.size() && wanted(text[from])) ++from;
  return from;
}

/// The length of the Unicode space that `text` starts with, or 0. Pasted queries often have them.
size_t wide_space_length(std::string_view text) {
  constexpr auto spaces = std::to_array<std::string_view>(
      {"\u0085", "\u00a0", "\u180e", "\u2028", "\u2029", "\u202f", "\u205f", "\u2060", "\u3000", "\ufeff"});
  for (const std::string_view space : spaces) {
    if (text.starts_with(space)) return space.size();
  }
  const std::string_view head = text.substr(0, 3);
  return head.size() == 3 && head >= "\u2000" && head <= "\u200d" ? 3 : 0;
}

/// Block comments nest. Returns npos if this one is not closed.
size_t block_comment_length(std::string_view text) {
  size_t depth = 0;
  for (size_t i = 0; i + 1 < text.size(); ++i) {
    if (text[i] == '/' && text[i + 1] == '*') {
      ++depth;
      ++i;
    } else if (text[i] == '*' && text[i + 1] == '/') {
      if (--depth == 0) return i + 2;
      ++i;
    }
  }
  return npos;
}

/// The length of the blank or comment that `text` starts with: 0 for none, npos for an open comment.
size_t blank_length(std::string_view text) {
  const char c = text[0];
  if (c == ' ' || (c >= '\t' && c <= '\r')) return 1;
  if (!is_ascii(c)) return wide_space_length(text);
  if (text.starts_with("--") || text.starts_with("//") || text.starts_with("# ") || text.starts_with("#!")) {
    return std::min(text.find('\n'), text.size());
  }
  return text.starts_with("/*") ? block_comment_length(text) : 0;
}

struct Span {
  Kind kind;
  size_t length;
};

Span scan_quoted(std::string_view text, Kind kind) {
  const char quote = text[0];
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '\\' || (text[i] == quote && char_at(text, i + 1) == quote)) {
      ++i;
    } else if (text[i] == quote) {
      return {kind, i + 1};
    }
  }
  return {Kind::unclosed, text.size()};
}

Span scan_until(std::string_view text, size_t from, std::string_view closing, Kind kind) {
  const size_t found = text.find(closing, from);
  return found == npos ? Span{Kind::unclosed, text.size()} : Span{kind, found + closing.size()};
}

/// Digits with single underscores between them.
size_t skip_digits(std::string_view text, size_t from, bool (*digit)(char)) {
  size_t end = skip_while(text, from, digit);
  while (end > from && char_at(text, end) == '_' && digit(char_at(text, end + 1))) {
    end = skip_while(text, end + 1, digit);
  }
  return end;
}

size_t number_length(std::string_view text) {
  if (text[0] == '0' && is_letter_at(text, 1, 'b') && is_bit(char_at(text, 2))) return skip_digits(text, 2, is_bit);
  const bool hex = text[0] == '0' && is_letter_at(text, 1, 'x') && is_hex(char_at(text, 2));
  const auto digit = hex ? is_hex : is_digit;
  size_t end = skip_digits(text, hex ? 2 : 0, digit);
  if (char_at(text, end) == '.') end = skip_digits(text, end + 1, digit);
  if (!is_letter_at(text, end, hex ? 'p' : 'e')) return end;
  const char sign = char_at(text, end + 1);
  const size_t exponent = end + (sign == '-' || sign == '+' ? 2 : 1);
  return is_digit(char_at(text, exponent)) ? skip_digits(text, exponent, is_digit) : end;
}

/// After a dot a number is whole, so that t.1.2 is two element accesses. A name may start with digits.
Span scan_number(std::string_view text, bool after_dot) {
  const size_t length = after_dot ? skip_while(text, 0, is_digit) : number_length(text);
  const size_t word_length = skip_while(text, 0, is_word);
  return word_length > length ? Span{Kind::word, word_length} : Span{Kind::number, length};
}

Span scan_word(std::string_view text) {
  if (char_at(text, 1) == '\'' && (is_letter_at(text, 0, 'x') || is_letter_at(text, 0, 'b'))) {
    const bool hex = is_letter_at(text, 0, 'x');
    const size_t end = skip_while(text, 2, hex ? is_hex : is_bit);
    if (char_at(text, end) == '\'') return {Kind::string, end + 1};
  }
  return {Kind::word, skip_while(text, 0, is_word_or_dollar)};
}

Span scan_dollar(std::string_view text) {
  const size_t tag_end = skip_while(text, 1, is_word);
  if (char_at(text, tag_end) == '$') return scan_until(text, tag_end + 1, text.substr(0, tag_end + 1), Kind::string);
  return {tag_end > 1 ? Kind::word : Kind::symbol, tag_end};
}

Span scan_non_ascii(std::string_view text) {
  if (text.starts_with("‘")) return scan_until(text, 0, "’", Kind::string);
  if (text.starts_with("“")) return scan_until(text, 0, "”", Kind::quoted_name);
  return {Kind::symbol, skip_while(text, 1, [](char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; })};
}

Span scan_symbol(std::string_view text) {
  constexpr auto long_symbols =
      std::to_array<std::string_view>({"<=>", "<=", ">=", "<>", "!=", "==", "->", "::", "||"});
  for (const std::string_view symbol : long_symbols) {
    if (text[0] == symbol[0] && text.starts_with(symbol)) return {Kind::symbol, symbol.size()};
  }
  return {Kind::symbol, 1};
}

Span scan(std::string_view text, const Token& previous, bool touches_previous) {
  const char c = text[0];
  if (is_digit(c)) return scan_number(text, previous.text == ".");
  if (is_word(c)) return scan_word(text);
  if (c == '\'') return scan_quoted(text, Kind::string);
  if (c == '`' || c == '"') return scan_quoted(text, Kind::quoted_name);
  if (c == '$') return scan_dollar(text);
  if (!is_ascii(c)) return scan_non_ascii(text);
  if (c == '.' && is_digit(char_at(text, 1))) {
    const bool after_operand = previous.is_name() || previous.kind == Kind::number || previous.is_any({")", "]", "}"});
    if (!after_operand || !touches_previous) return {Kind::number, number_length(text)};
  }
  return scan_symbol(text);
}

char byte_of(std::string_view digits, int base) {
  uint8_t byte = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), byte, base);
  return static_cast<char>(byte);
}

/// The first byte takes the digits that are left over.
std::string bytes_of(std::string_view digits, int base, size_t digits_per_byte) {
  std::string bytes;
  while (!digits.empty()) {
    const size_t count = ((digits.size() - 1) % digits_per_byte) + 1;
    bytes += byte_of(digits.substr(0, count), base);
    digits.remove_prefix(count);
  }
  return bytes;
}

/// Appends what the text after a backslash stands for, and returns how much of it that took.
size_t append_escape(std::string_view text, std::string& out) {
  constexpr std::string_view letters = "abefnrtv0\\'\"`/=";
  constexpr std::string_view meanings("\a\b\x1b\f\n\r\t\v\0\\'\"`/=", letters.size());
  const char c = text[0];
  if (c == 'x' && is_hex(char_at(text, 1)) && is_hex(char_at(text, 2))) {
    out += byte_of(text.substr(1, 2), 16);
    return 3;
  }
  if (const size_t index = letters.find(c); index != npos) {
    out += meanings[index];
  } else if (c != 'N') {
    // An unknown escape keeps its backslash, for the sake of LIKE patterns and regular expressions.
    if (static_cast<unsigned char>(c) >= ' ') out += '\\';
    out += c;
  }
  return 1;
}

std::string_view inside(std::string_view text, size_t quote_length) {
  return text.substr(quote_length, text.size() - (2 * quote_length));
}

}  // namespace

bool Token::is_any(std::initializer_list<std::string_view> spellings) const {
  return std::ranges::any_of(spellings, [this](std::string_view spelling) { return is(spelling); });
}

Token next_token(std::string_view text, const Token& previous) {
  size_t offset = previous.end();
  while (offset < text.size()) {
    const std::string_view rest = text.substr(offset);
    const size_t blank = blank_length(rest);
    if (blank == npos) return {Kind::unclosed, rest, offset};
    if (blank == 0) {
      const Span span = scan(rest, previous, offset == previous.end());
      return {span.kind, rest.substr(0, span.length), offset};
    }
    offset += blank;
  }
  return {Kind::end, {}, text.size()};
}

std::string token_value(const Token& token) {
  const std::string_view text = token.text;
  if (token.kind != Kind::string && token.kind != Kind::quoted_name) return std::string(text);
  if (text[0] == '$') return std::string(inside(text, text.find('$', 1) + 1));
  if (!is_ascii(text[0])) return std::string(inside(text, std::string_view("‘").size()));
  if (is_letter_at(text, 0, 'x')) return bytes_of(inside(text.substr(1), 1), 16, 2);
  if (is_letter_at(text, 0, 'b')) return bytes_of(inside(text.substr(1), 1), 2, 8);
  return unescaped(inside(text, 1), text[0]);
}

std::string unescaped(std::string_view text, char quote) {
  std::string result;
  result.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && i + 1 < text.size()) {
      i += append_escape(text.substr(i + 1), result);
    } else {
      result += text[i];
      if (quote != 0 && text[i] == quote) ++i;
    }
  }
  return result;
}

}  // namespace stoa::sql
