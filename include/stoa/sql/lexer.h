#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace stoa::sql {

struct Token {
  enum class Kind : uint8_t {
    end,
    word,         ///< A keyword or a bare name.
    quoted_name,  ///< In backquotes or double quotes.
    number,
    string,  ///< In single quotes, a heredoc, x'41' or b'01'.
    symbol,
    unclosed,  ///< A quote or comment that runs to the end of the text.
  };
  Kind kind = Kind::end;
  std::string_view text;  ///< As written, quotes included.
  size_t offset = 0;

  [[nodiscard]] size_t end() const { return offset + text.size(); }
  [[nodiscard]] bool is_name() const { return kind == Kind::word || kind == Kind::quoted_name; }

  /// Whether this is the symbol or, in any case, the keyword `spelling`, which is given in upper case.
  [[nodiscard]] bool is(std::string_view spelling) const {
    if (text.size() != spelling.size()) return false;
    for (size_t i = 0; i < text.size(); ++i) {
      const char c = text[i];
      if ((c >= 'a' && c <= 'z' ? c - ('a' - 'A') : c) != spelling[i]) return false;
    }
    return true;
  }

  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> spellings) const;
};

/// The token that follows `previous` in `text`; start with an empty token at the offset wanted.
/// It never fails, and looks no further than it must to end the token.
[[nodiscard]] Token next_token(std::string_view text, const Token& previous);

/// The bytes that a string or a name stands for.
[[nodiscard]] std::string token_value(const Token& token);

/// `text` with its backslash escapes resolved, and each doubled `quote` made single if there is one.
[[nodiscard]] std::string unescaped(std::string_view text, char quote = 0);

}  // namespace stoa::sql
