#include <spdlog/spdlog.h>

#include "cli/shell.h"

namespace stoa {

void run_local(const LocalCommand& command) {
  spdlog::set_level(spdlog::level::warn);
  Request request = request_of(command);
  if (!command.output_format.empty()) request.default_format = command.output_format;

  EngineOptions options;
  if (!command.path.empty()) options.data_folder = command.path;
  Engine engine(options);
  const std::unique_ptr<Session> session = engine.open_own_session();

  if (is_interactive(command)) {
    if (!request.database.empty()) session->use_database(request.database);
    ScriptRunner runner(request, [&](Request each, const Settings&, ResultSink& result, const auto& control) {
      each.database.clear();  // The session knows it, and can leave it even after it was dropped.
      session->execute(each, result, control);
    });
    return run_shell(runner, command);
  }

  const std::unique_ptr<ByteSource> data = piped_data(command);
  const ScriptInput input{.data = data.get(),
                          .format = command.input_format.empty() ? command.format : command.input_format,
                          .structure = command.structure};
  Console console({});
  for (const std::string& script : read_scripts(command)) {
    request.sql = script;
    session->execute_script(request, input, console);
  }
}

}  // namespace stoa
