#include "engine/logged_statement.h"

#include <algorithm>

#include "stoa/base/text.h"
#include "stoa/sql/lexer.h"

namespace stoa {
namespace {

LogType type_named(std::string_view name) {
  if (equals_ignoring_case(name, "QUERY_FINISH")) return LogType::finish;
  if (equals_ignoring_case(name, "EXCEPTION_BEFORE_START")) return LogType::failure_before_start;
  return equals_ignoring_case(name, "EXCEPTION_WHILE_PROCESSING") ? LogType::failure : LogType::start;
}

}  // namespace

LogPolicy::LogPolicy(const Settings& settings)
    : is_on(settings.flag("log_queries")),
      with_settings(settings.flag("log_query_settings")),
      least_type(type_named(settings.text("log_queries_min_type"))),
      least_milliseconds(settings.number("log_queries_min_query_duration_ms")),
      most_text_bytes(settings.number("log_queries_cut_to_length")) {}

LogPolicy LogPolicy::of(const Settings& settings) {
  static const LogPolicy usual{Settings()};
  const auto matters = [](const SettingChange& change) { return change.name.starts_with("log_quer"); };
  return std::ranges::any_of(settings.changes(), matters) ? LogPolicy(settings) : usual;
}

bool LoggedStatement::finish(const Settings& used, const QueryControl& control) {
  policy = LogPolicy::of(used);
  duration = std::chrono::microseconds(control.elapsed_ns() / 1000);
  if (!policy->is_on || type() < policy->least_type ||
      std::cmp_less(duration / std::chrono::milliseconds(1), policy->least_milliseconds)) {
    return false;
  }
  settings.assign_range(used.changes());
  ended_at = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  read_rows = control.read_rows;
  read_bytes = control.read_bytes;
  written_rows = control.written_rows;
  written_bytes = control.written_bytes;
  result_rows = control.result_rows;
  result_bytes = control.result_bytes;
  peak_memory = control.peak_memory();
  return true;
}

LogType LoggedStatement::type() const {
  if (!error) return LogType::finish;
  return trace.has_started() ? LogType::failure : LogType::failure_before_start;
}

bool LoggedStatement::has_start_row() const {
  return policy && policy->least_type == LogType::start && policy->least_milliseconds == 0 &&
         type() != LogType::failure_before_start;
}

size_t LoggedStatement::byte_size() const {
  size_t bytes = sizeof(*this) + id.size() + program.size() + text.size() +
                 (trace.names().size() * sizeof(Trace::Name)) + (trace.scans().size() * 2 * sizeof(Trace::Scan));
  if (error) bytes += std::string_view(error->what()).size();
  for (const SettingChange& change : settings) bytes += sizeof(change) + change.value.size();
  return bytes;
}

std::string_view before_any_data(std::string_view text) {
  // Any one of the words may be misspelt.
  sql::Token token = sql::next_token(text, {});
  const bool may_be_insert = !token.is_any({"SELECT", "WITH", "("});
  for (; token.kind != sql::Token::Kind::end; token = sql::next_token(text, token)) {
    if (may_be_insert && token.is_any({"VALUES", "FORMAT"})) return text.substr(0, token.end());
    if (!token.is("INSERT") && !(may_be_insert && token.is("INTO"))) continue;
    // The name of the table is the last thing that is surely no value.
    for (sql::Token next = sql::next_token(text, token);
         next.is(".") || (next.is_name() && token.is_any({"INSERT", "INTO", "TABLE", "."}));
         next = sql::next_token(text, token)) {
      token = next;
    }
    return text.substr(0, token.end());
  }
  return text;
}

}  // namespace stoa
