#include "stoa/sql/secrets.h"

#include <algorithm>
#include <array>
#include <utility>

#include "stoa/sql/lexer.h"

namespace stoa::sql {
namespace {

constexpr std::string_view hidden = "'[HIDDEN]'";

/// An address without what may be secret in it: the user's part, and the query.
std::string hide_in_address(std::string_view literal) {
  const size_t scheme_end = literal.find("://");
  if (scheme_end == std::string_view::npos || !literal.starts_with('\'')) return std::string(hidden);
  std::string text(literal);
  const size_t host = scheme_end + 3;
  if (const size_t at = text.rfind('@'); at != std::string::npos && at > host)
    text.replace(host, at - host, "[HIDDEN]");
  if (const size_t query = text.find('?'); query != std::string::npos) text.replace(query, text.size(), "?[HIDDEN]'");
  return text;
}

/// Formats are bare words, or begin as one of these does.
bool looks_like_key(const Token& token) {
  if (token.kind != Token::Kind::string) return token.is(")");
  return std::ranges::none_of(
      std::array{"'auto'", "'CSV'", "'CSVWith", "'TSV'", "'TabSeparated", "'JSONEach", "'Parquet'", "'Native'"},
      [&](const char* start) { return token.text.starts_with(start); });
}

bool ends_identification(const Token& token) {
  return token.is_any({"HOST", "DEFAULT", "SETTINGS", "GRANTEES", "VALID", "ON", "FORMAT", ";"});
}

/// Follows the tokens of a statement, and says what to show for each.
class Censor {
 public:
  /// Empty for the token itself.
  std::string replacement(const Token& token) {
    std::string shown = decide(token);
    names_user_ |= token.is("USER") && previous_.is_any({"CREATE", "ALTER", "REPLACE"});
    const bool is_identification = (names_user_ && token.is_any({"IDENTIFIED", "BY"})) ||
                                   (previous_.is("IDENTIFIED") && token.is_any({"BY", "WITH"}));
    const bool sets_password = token.is("PASSWORD") && previous_.is("SET") && before_previous_.text.empty();
    in_identification_ |= is_identification || sets_password;
    if (shown.empty() && ends_identification(token)) in_identification_ = false;
    if (token.is("(")) {
      ++depth_;
      if (secret_depth_ == 0 && previous_.is_any({"HEADERS", "ENCRYPT", "DECRYPT", "HMAC"})) secret_depth_ = depth_;
      if (login_depth_ == 0 && previous_.is_any({"S3", "REMOTE", "REMOTESECURE"})) {
        login_depth_ = depth_;
        argument_ = 0;
        secret_argument_ = previous_.is("S3") ? 2 : 3;
      }
    } else if (token.is(")") && depth_ > 0) {
      if (depth_ == secret_depth_) secret_depth_ = 0;
      if (depth_-- == login_depth_) login_depth_ = 0;
    } else if (token.is(",") && depth_ == login_depth_) {
      // An address of S3 that a format follows comes without keys.
      if (++argument_ == 2 && secret_argument_ == 2 && !looks_like_key(previous_)) secret_argument_ = SIZE_MAX;
    }
    before_previous_ = std::exchange(previous_, token);
    return shown;
  }

 private:
  [[nodiscard]] std::string decide(const Token& token) const {
    const bool is_text = token.kind == Token::Kind::string || token.kind == Token::Kind::unclosed;
    if (in_identification_) {
      // A password that lacks its quotes is still one.
      const bool is_syntax = token.is_any({"BY", "SALT", "WITH", ","}) || previous_.is_any({"WITH", ","});
      const bool follows_keyword = previous_.is_any({"BY", "SALT"});
      if (is_text || follows_keyword || !(is_syntax || ends_identification(token))) return std::string(hidden);
    }
    if (!is_text) return "";
    const bool is_login = login_depth_ > 0 && argument_ >= secret_argument_ && argument_ <= secret_argument_ + 1;
    const bool is_setting = previous_.is("=") && before_previous_.is("KAFKA_SASL_PASSWORD");
    if (secret_depth_ > 0 || previous_.is("PASSWORD") || is_login || is_setting) return std::string(hidden);
    if (!previous_.is("(") || !before_previous_.is_any({"URL", "S3"})) return "";
    return hide_in_address(token.text);
  }

  Token previous_;
  Token before_previous_;
  bool names_user_ = false;
  bool in_identification_ = false;
  size_t depth_ = 0;

  /// That of the call whose strings are all secret, or 0.
  size_t secret_depth_ = 0;

  /// That of the call that may log in to another server, or 0. Two of its arguments may be secret.
  size_t login_depth_ = 0;
  size_t argument_ = 0;
  size_t secret_argument_ = 0;
};

}  // namespace

std::string hide_secrets(std::string_view text) {
  std::string shown;
  size_t copied = 0;
  Censor censor;
  for (Token token = next_token(text, {}); token.kind != Token::Kind::end; token = next_token(text, token)) {
    const std::string replacement = censor.replacement(token);
    if (replacement.empty()) continue;
    shown.append(text, copied, token.offset - copied).append(replacement);
    copied = token.end();
  }
  return shown.append(text, copied);
}

}  // namespace stoa::sql
