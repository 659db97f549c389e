#include "server/mysql_dialect.h"

#include <algorithm>
#include <array>
#include <vector>

#include "server/mysql_wire.h"
#include "stoa/base/text.h"
#include "stoa/sql/lexer.h"

namespace stoa::mysql {
namespace {

using sql::Token;

struct Variable {
  std::string_view name;
  std::string_view value;  ///< In SQL.
};

static_assert(max_command_bytes == 67108864);
constexpr auto variables = std::to_array<Variable>({
    {"auto_increment_increment", "1"},
    {"autocommit", "1"},
    {"character_set_client", "'utf8mb4'"},
    {"character_set_connection", "'utf8mb4'"},
    {"character_set_database", "'utf8mb4'"},
    {"character_set_results", "'utf8mb4'"},
    {"character_set_server", "'utf8mb4'"},
    {"collation_connection", "'utf8mb4_bin'"},
    {"collation_server", "'utf8mb4_bin'"},
    {"max_allowed_packet", "67108864"},
    {"sql_mode", "''"},
    {"system_time_zone", "timezone()"},
    {"time_zone", "'SYSTEM'"},
    {"transaction_isolation", "'READ-COMMITTED'"},
    {"tx_isolation", "'READ-COMMITTED'"},
    {"version", "'5.7.30'"},
    {"version_comment", "'Stoa'"},
});

/// The tokens of a statement, one at a time.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : text_(text), token_(sql::next_token(text, {})) {}

  [[nodiscard]] const Token& token() const { return token_; }
  [[nodiscard]] bool at_end() const { return token_.kind == Token::Kind::end || token_.is(";"); }

  Token take() { return std::exchange(token_, sql::next_token(text_, token_)); }

  bool skip(std::initializer_list<std::string_view> spellings) {
    const bool is_here = token_.is_any(spellings);
    if (is_here) take();
    return is_here;
  }

  /// Takes `@@`, if it is here, and a scope after it.
  bool skip_variable_prefix() {
    if (token_.kind != Token::Kind::symbol || !text_.substr(token_.offset).starts_with("@@")) return false;
    while (token_.text.starts_with('@')) take();
    if (skip({"SESSION", "GLOBAL", "LOCAL"})) skip({"."});
    return true;
  }

  /// Takes all up to the next comma that is outside brackets, and the comma, and gives what came before that.
  std::string_view take_item() {
    const size_t start = token_.offset;
    size_t end = start;
    for (int depth = 0; !at_end() && (depth > 0 || !token_.is(",")); end = take().end()) {
      depth += static_cast<int>(token_.is_any({"(", "[", "{"})) - static_cast<int>(token_.is_any({")", "]", "}"}));
    }
    skip({","});
    return text_.substr(start, end - start);
  }

 private:
  std::string_view text_;
  Token token_;
};

void require_utf8(const Token& charset) {
  if (charset.is_any({"DEFAULT", "NULL"})) return;
  const std::string name = to_lower(sql::token_value(charset));
  if (name.starts_with("utf8") || name == "binary") return;
  throw Error(ErrorCode::not_implemented, "The character set {} is not supported", name).with_hint("Use utf8mb4.");
}

/// One item of a SET as Stoa spells it; empty if there is nothing to set.
std::string translate_assignment(std::string_view item) {
  Cursor in(item);
  if (!in.skip_variable_prefix()) in.skip({"SESSION", "LOCAL"});
  const Token name = in.take();
  in.skip({"="});
  const Token value = in.token();
  if (value.kind == Token::Kind::end) return std::string(item);  // for the parser to refuse
  if (name.is_any({"NAMES", "CHARACTER_SET_CLIENT", "CHARACTER_SET_CONNECTION", "CHARACTER_SET_RESULTS"})) {
    require_utf8(value);
    return "";
  }
  if (name.is_any({"AUTOCOMMIT", "COLLATION_CONNECTION", "FOREIGN_KEY_CHECKS", "NET_READ_TIMEOUT", "NET_WRITE_TIMEOUT",
                   "SESSION_TRACK_SCHEMA", "SESSION_TRACK_SYSTEM_VARIABLES", "SQL_MODE", "UNIQUE_CHECKS",
                   "WAIT_TIMEOUT"})) {
    return "";
  }
  if (name.is("SQL_SELECT_LIMIT")) return fmt::format("limit = {}", value.is("DEFAULT") ? "0" : value.text);
  if (name.is("TIME_ZONE")) {
    std::string zone = sql::token_value(value);
    if (zone.starts_with('+') || zone.starts_with('-')) zone = zone == "+00:00" ? "UTC" : "Fixed/UTC" + zone + ":00";
    return "session_timezone = " + quoted_text(equals_ignoring_case(zone, "SYSTEM") ? "" : zone);
  }
  return std::string(item.substr(name.offset));
}

bool sets_transaction(Cursor in) {
  in.skip({"SESSION"});
  return in.token().is("TRANSACTION");
}

std::optional<std::string> translate_set(Cursor in) {
  if (sets_transaction(in)) return std::nullopt;
  std::string items;
  while (!in.at_end()) {
    const std::string item = translate_assignment(in.take_item());
    if (!item.empty()) items += (items.empty() ? "SET " : ", ") + item;
  }
  return items.empty() ? std::nullopt : std::optional(items);
}

/// The string after LIKE, or else a pattern that takes all.
std::string_view like_pattern(Cursor& in) { return in.skip({"LIKE"}) ? in.take().text : "'%'"; }

std::string show_variables(Cursor in) {
  std::string rows;
  for (const auto& [name, value] : variables) {
    rows += fmt::format("{}('{}', toString({}))", rows.empty() ? "" : ", ", name, value);
  }
  std::string filter = fmt::format("Variable_name LIKE {}", like_pattern(in));
  if (in.skip({"WHERE"})) filter = in.take_item();
  return fmt::format("SELECT v.1 AS Variable_name, v.2 AS Value FROM (SELECT arrayJoin([{}]) AS v) WHERE {}", rows,
                     filter);
}

std::string show_table_status(Cursor in) {
  const std::string database = in.skip({"FROM", "IN"}) ? quoted_text(sql::token_value(in.take())) : "currentDatabase()";
  return fmt::format(
      "SELECT name AS Name, engine AS Engine, total_rows AS Rows, total_bytes AS Data_length, comment AS Comment "
      "FROM system.tables WHERE database = {} AND name LIKE {} ORDER BY name",
      database, like_pattern(in));
}

/// Empty for a SHOW that Stoa has itself.
std::string translate_show(Cursor in) {
  in.skip({"SESSION", "GLOBAL"});
  if (in.skip({"VARIABLES"})) return show_variables(in);
  if (in.skip({"WARNINGS"})) return "SELECT '' AS Level, 0 AS Code, '' AS Message LIMIT 0";
  if (in.skip({"COLLATION"})) {
    return "SELECT 'utf8mb4_bin' AS Collation, 'utf8mb4' AS Charset, 46 AS Id, 'Yes' AS `Default`, 'Yes' AS Compiled, "
           "1 AS Sortlen";
  }
  return in.skip({"TABLE"}) && in.skip({"STATUS"}) ? show_table_status(in) : "";
}

/// As in ClickHouse, an unknown variable is 0.
std::string with_variable_values(std::string_view text) {
  std::string sql;
  size_t copied = 0;
  Token before;
  for (Cursor in(text); in.token().kind != Token::Kind::end;) {
    const size_t start = in.token().offset;
    if (!in.skip_variable_prefix()) {
      before = in.take();
      if (before.is("FORMAT") && Cursor(text).token().is("INSERT")) break;  // What follows is data.
      continue;
    }
    const Token name = in.take();
    const auto* known = std::ranges::find(variables, to_lower(name.text), &Variable::name);
    sql.append(text, copied, start - copied).append(known == variables.end() ? "0" : known->value);
    copied = name.end();
    if (before.is_any({"SELECT", ","}) && (in.at_end() || in.token().is_any({",", "FROM", "LIMIT"}))) {
      sql += " AS " + quoted_text(text.substr(start, copied - start), '`');
    }
  }
  return sql.append(text, copied);
}

/// MySQL's clients write the byte 0x1A as \Z, which ClickHouse's strings do not have.
std::string without_z_escapes(std::string_view text) {
  std::string sql;
  size_t copied = 0;
  for (size_t at = text.find('\\'); at < text.size() - 1; at = text.find('\\', at + 2)) {
    if (text[at + 1] != 'Z') continue;
    sql.append(text, copied, at - copied).append("\\x1A");
    copied = at + 2;
  }
  return sql.append(text, copied);
}

}  // namespace

std::optional<bool> asks_for_read_only(std::string_view sql) {
  Cursor in(sql);
  if (!in.skip({"SET"}) || !sets_transaction(in)) return std::nullopt;
  while (!in.at_end()) {
    if (in.take().is("READ") && in.token().is_any({"ONLY", "WRITE"})) return in.token().is("ONLY");
  }
  return std::nullopt;
}

std::string query_id_of(std::string_view connection) { return fmt::format("mysql:{}", connection); }

std::optional<std::string> translate(std::string sql) {
  if (sql.contains("\\Z")) sql = without_z_escapes(sql);
  Cursor in(sql);
  const Token verb = in.take();
  if (verb.is("SET") && !in.at_end()) return translate_set(in);
  if (verb.is("SHOW")) {
    if (std::string query = translate_show(in); !query.empty()) return query;
  }
  if (verb.is("KILL") && in.skip({"QUERY"}) && in.token().kind == Token::Kind::number) {
    return "KILL QUERY WHERE query_id = " + quoted_text(query_id_of(in.token().text));
  }
  if (sql.contains("@@")) return with_variable_values(sql);
  return sql;
}

}  // namespace stoa::mysql
