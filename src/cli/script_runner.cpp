#include "cli/script_runner.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "stoa/base/file_system.h"
#include "stoa/base/text.h"
#include "stoa/server/error_text.h"
#include "stoa/sql/from_settings.h"
#include "stoa/sql/lexer.h"

namespace stoa {
namespace {

std::string read_all(ByteSource& source) {
  std::string text;
  std::array<char, 64 << 10> piece;
  while (const size_t size = source.read(piece)) text.append(piece.data(), size);
  return text;
}

bool names_scripts(const ScriptCommand& command) { return !command.queries.empty() || !command.query_files.empty(); }

std::unique_ptr<ByteSource> standard_input() { return descriptor_source(STDIN_FILENO, "standard input"); }

bool is_blank(std::string_view text) { return text.find_first_not_of(" \t\r\n;") == std::string_view::npos; }

/// Throws if `script` is one INSERT that has its rows, while more wait on standard input.
void check_no_rows_are_left(std::string_view script, const Request& request) {
  if (int waiting = 0; isatty(STDIN_FILENO) != 0 || ::ioctl(STDIN_FILENO, FIONREAD, &waiting) != 0 || waiting == 0)
    return;
  if (!sql::next_token(script, {}).is("INSERT")) return;
  const auto parsed = sql::parse_next_statement(script, 0, sql::any_depth(&request.parameters));
  const std::string& format = parsed->value.as<sql::Insert>()->format;
  if (format.empty()) return;
  const std::string_view rest = script.substr(parsed->end);
  const std::string_view own = data_in_script(rest, Format::named(format));
  if (is_blank(own) || !is_blank(rest.substr(own.size()))) return;
  throw Error(ErrorCode::bad_arguments, "The INSERT has rows of its own, and there are more on standard input")
      .with_hint("Give the rows in one place. If the input is not meant for it, add < /dev/null.");
}

}  // namespace

Request request_of(const ScriptCommand& command) {
  constexpr std::string_view dashes = "--";
  constexpr std::string_view parameter_prefix = "param_";
  Request request{.database = command.database};
  if (is_interactive(command)) request.default_format = "PrettyCompact";
  if (!command.format.empty()) request.default_format = command.format;
  const std::vector<std::string>& arguments = command.other_arguments;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    const size_t equals = argument.find('=');
    if (!argument.starts_with(dashes) || (equals == std::string::npos && i + 1 == arguments.size())) {
      throw Error(ErrorCode::bad_arguments, "Unexpected argument {}", stoa::quoted_text(argument))
          .with_hint("Give SQL with -q, and a setting as --name=value.");
    }
    std::string name = argument.substr(0, equals).substr(dashes.size());
    std::string value = equals == std::string::npos ? arguments[++i] : argument.substr(equals + 1);
    if (name == "config-file" || name == "config" || name == "external" || name == "file") {
      throw Error(ErrorCode::not_implemented, "The flag --{} is not supported", name);
    }
    if (name.starts_with(parameter_prefix)) {
      request.parameters[name.substr(parameter_prefix.size())] = std::move(value);
    } else {
      std::ranges::replace(name, '-', '_');
      request.settings.push_back({std::move(name), std::move(value)});
    }
  }
  return request;
}

bool is_interactive(const ScriptCommand& command) { return !names_scripts(command) && isatty(STDIN_FILENO) != 0; }

std::vector<std::string> read_scripts(const ScriptCommand& command) {
  if (!names_scripts(command)) return {read_all(*standard_input())};
  std::vector<std::string> scripts = command.queries;
  for (const std::string& path : command.query_files) scripts.push_back(read_all(*file_source(path)));
  if (scripts.size() == 1) check_no_rows_are_left(scripts[0], request_of(command));
  return scripts;
}

std::unique_ptr<ByteSource> piped_data(const ScriptCommand& command) {
  return names_scripts(command) && isatty(STDIN_FILENO) == 0 ? standard_input() : nullptr;
}

ScriptRunner::ScriptRunner(Request request, Execute execute)
    : request_(std::move(request)), execute_(std::move(execute)) {
  settings_.apply(request_.settings);
}

void ScriptRunner::run(std::string_view script, std::unique_ptr<ByteSource>& input, Console& console) {
  for (size_t offset = 0;;) {
    const auto parsed = sql::parse_next_statement(script, offset, sql::options_from(settings_, &request_.parameters));
    if (!parsed) return;
    const sql::Statement& statement = parsed->value;
    offset = parsed->end;
    std::string text(script.substr(statement.offset, offset - statement.offset));

    std::unique_ptr<ByteSource> data;
    if (const auto* insert = statement.as<sql::Insert>(); insert != nullptr && !insert->format.empty()) {
      const std::string_view own = data_in_script(script.substr(offset), Format::named(insert->format));
      offset += own.size();
      data = is_blank(own) ? std::move(input) : std::make_unique<MemorySource>(own);
      if (!data) throw Error(ErrorCode::bad_arguments, "There is no data to insert, and no input to read");
      if (!text.ends_with('\n')) text += '\n';
    }

    Request request = request_;
    request.sql = text;
    request.body = data.get();
    if (!statement.format.empty()) request.default_format = statement.format;
    Settings settings = settings_;
    apply_settings(sql::statement_settings(statement), settings);
    const auto control = std::make_shared<QueryControl>();
    if (echoes) console.write(text + (text.ends_with('\n') ? "" : "\n"));
    try {
      console.watch(*control, [&] { execute_(request, settings, console, control); });
      follow(statement);
    } catch (const Error& error) {
      if (!ignores_errors) throw;
      fmt::print(stderr, "{}\n", error_text(error));
    }
  }
}

void ScriptRunner::follow(const sql::Statement& statement) {
  if (const auto* use = statement.as<sql::Use>()) request_.database = use->database;
  const auto* set = statement.as<sql::Set>();
  if (set == nullptr) return;
  const sql::SettingList changes = apply_parameters(*set, request_.parameters);
  apply_settings(changes, settings_);
  for (const sql::Setting& change : changes) {
    std::erase_if(request_.settings, [&](const SettingChange& earlier) { return earlier.name == change.name; });
    if (change.value) request_.settings.push_back({change.name, settings_.describe(change.name).value});
  }
}

std::string ScriptRunner::ask(std::string_view query) {
  TextResult result;
  execute_({.sql = query, .database = request_.database, .default_format = "TabSeparatedRaw"}, {}, result,
           std::make_shared<QueryControl>());
  return std::move(result.text);
}

}  // namespace stoa
