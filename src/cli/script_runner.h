#pragma once

#include "cli/commands.h"
#include "cli/console.h"
#include "stoa/engine/script.h"

namespace stoa {

/// The database, format, settings and parameters of a command line. Throws Error for an argument that is none of them.
[[nodiscard]] Request request_of(const ScriptCommand& command);

/// Whether the command is to be a shell.
[[nodiscard]] bool is_interactive(const ScriptCommand& command);

/// The scripts that the command names, or else the one on standard input.
[[nodiscard]] std::vector<std::string> read_scripts(const ScriptCommand& command);

/// Standard input, if it is no terminal and does not hold the script.
[[nodiscard]] std::unique_ptr<ByteSource> piped_data(const ScriptCommand& command);

/// Cuts scripts into statements for a session, here or on a server. It follows SET and USE, since results may be
/// formatted on this side, and since a new connection must go on where a lost one ended.
class ScriptRunner {
 public:
  /// Runs one statement, whose request has its format as the default one and its data as the body.
  using Execute =
      std::function<void(const Request&, const Settings&, ResultSink&, const std::shared_ptr<QueryControl>&)>;

  ScriptRunner(Request request, Execute execute);

  /// Stops at the first statement that throws. `input`, which may be null, serves the first INSERT without data.
  void run(std::string_view script, std::unique_ptr<ByteSource>& input, Console& console);

  /// The result of a query, in TabSeparatedRaw.
  [[nodiscard]] std::string ask(std::string_view query);

  /// Returns the one before.
  std::string set_format(std::string format) { return std::exchange(request_.default_format, std::move(format)); }

  /// Whether each statement is printed before it runs.
  bool echoes = false;

  /// Whether one that fails is only reported. A script that cannot be parsed still ends there.
  bool ignores_errors = false;

 private:
  void follow(const sql::Statement& statement);

  Request request_;
  Settings settings_;
  Execute execute_;
};

}  // namespace stoa
