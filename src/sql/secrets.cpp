#include "stoa/sql/secrets.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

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

bool looks_like_format(const Token& token) {
  const std::string_view word = token.text.substr(token.kind == Token::Kind::string ? 1 : 0);
  return std::ranges::any_of(std::array{"auto'", "CSV", "TSV", "TabSeparated", "JSON", "Parquet", "Native", "RowBinary",
                                        "LineAsString", "Values", "NOSIGN"},
                             [&](const char* start) { return word.starts_with(start); });
}

/// A call that may log in to another server.
struct LoginCall {
  size_t depth = 0;
  bool is_s3 = false;
  size_t argument = 0;

  /// An address of S3 that a format follows comes without keys.
  bool has_keys = true;

  [[nodiscard]] bool is_at_secret() const {
    const size_t first = is_s3 ? 2 : 3;
    return has_keys && (argument == first || argument == first + 1);
  }
};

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
      if (previous_.is_any({"S3", "REMOTE", "REMOTESECURE"})) logins_.push_back({depth_, previous_.is("S3")});
    } else if (token.is(")") && depth_ > 0) {
      if (depth_ == secret_depth_) secret_depth_ = 0;
      if (is_in_login()) logins_.pop_back();
      --depth_;
    } else if (token.is(",") && is_in_login()) {
      LoginCall& call = logins_.back();
      if (++call.argument == 2 && call.is_s3) call.has_keys = !looks_like_format(previous_);
    }
    before_previous_ = std::exchange(previous_, token);
    return shown;
  }

 private:
  [[nodiscard]] bool is_in_login() const { return !logins_.empty() && logins_.back().depth == depth_; }

  [[nodiscard]] std::string decide(const Token& token) const {
    const bool is_text = token.kind == Token::Kind::string || token.kind == Token::Kind::unclosed;
    if (in_identification_) {
      // A password that lacks its quotes is still one.
      const bool is_syntax = token.is_any({"BY", "SALT", "WITH", ","}) || previous_.is_any({"WITH", ","});
      const bool follows_keyword = previous_.is_any({"BY", "SALT"});
      if (is_text || follows_keyword || !(is_syntax || ends_identification(token))) return std::string(hidden);
    }
    const bool is_login = !logins_.empty() && logins_.back().is_at_secret();
    if (is_login && logins_.back().is_s3 && token.is_name() && !looks_like_format(token)) return std::string(hidden);
    if (!is_text) return "";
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

  std::vector<LoginCall> logins_;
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
