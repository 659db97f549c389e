#include "cli/shell.h"

namespace stoa {

void run_client(const ClientCommand& command) {
  Request request = request_of(command);
  request.query_id = command.query_id;
  const std::string& host = command.server.host;
  const bool is_near = host == "localhost" || host == "127.0.0.1" || host == "::1";
  NativeClient client(command.server, command.database, command.compression.value_or(!is_near));
  ScriptRunner runner(std::move(request),
                      [&](const Request& each, const Settings& settings, ResultSink& result, const auto& control) {
                        client.execute(each, settings, result, *control);
                      });
  if (is_interactive(command)) return run_shell(runner, command);

  Console console(
      {.report = command.time ? Console::Report::seconds : Console::Report::none, .progress = command.progress});
  std::unique_ptr<ByteSource> data = piped_data(command);
  for (const std::string& script : read_scripts(command)) runner.run(script, data, console);
}

}  // namespace stoa
