#include "stoa/sql/normalize.h"

#include <algorithm>

#include "stoa/base/checksum.h"
#include "stoa/sql/lexer.h"

namespace stoa::sql {
namespace {

bool is_literal(const Token& token) { return token.kind == Token::Kind::number || token.kind == Token::Kind::string; }

bool looks_generated(std::string_view name) {
  constexpr size_t uuid_length = 36;
  return name.size() >= uuid_length || name.contains(' ') ||
         std::ranges::count_if(name, [](char c) { return c >= '0' && c <= '9'; }) > 2;
}

/// `gap` goes between the tokens that are apart in `text`.
std::string normalize(std::string_view text, GeneratedNames names, std::string_view gap) {
  std::string out;
  out.reserve(text.size());
  for (Token token = next_token(text, {}); token.kind != Token::Kind::end;) {
    Token next = next_token(text, token);
    if (is_literal(token)) {
      const size_t first = token.offset;
      while (next.text == ",") {
        const Token item = next_token(text, next);
        if (!is_literal(item)) break;
        token = item;
        next = next_token(text, token);
      }
      out += token.offset == first ? "?" : "?..";
    } else if (names == GeneratedNames::replace && token.is_name() && next.text != "(" && looks_generated(token.text)) {
      out += "`?`";
    } else {
      out += token.text;
    }
    if (next.offset > token.end()) out += gap;
    token = next;
  }
  return out;
}

}  // namespace

std::string normalized(std::string_view text, GeneratedNames names) { return normalize(text, names, " "); }

uint64_t normalized_hash(std::string_view text, GeneratedNames names) { return checksum(normalize(text, names, "")); }

}  // namespace stoa::sql
