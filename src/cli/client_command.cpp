#include <bsd/readpassphrase.h>

#include <array>

#include "cli/shell.h"

namespace stoa {
namespace {

std::string ask_password(std::string_view user) {
  std::array<char, 1024> typed{};
  const std::string prompt = fmt::format("Password for user ({}): ", user);
  // Standard input will not do, as it may hold data.
  if (readpassphrase(prompt.c_str(), typed.data(), typed.size(), RPP_REQUIRE_TTY) == nullptr) {
    throw Error(ErrorCode::required_password, "There is no terminal to ask for the password on")
        .with_hint("Put it in CLICKHOUSE_PASSWORD, or write --password=VALUE.");
  }
  return typed.data();
}

ServerAddress address_of(const ClientCommand& command) {
  ServerAddress address = command.server;
  if (address.port == 0) address.port = command.secure ? 9440 : 9000;
  if (command.secure) address.tls = make_client_tls(command.tls);
  if (command.ask_password) address.password = ask_password(address.user);
  return address;
}

}  // namespace

void run_client(const ClientCommand& command) {
  Request request = request_of(command);
  request.query_id = command.query_id;
  const std::string& host = command.server.host;
  const bool is_near = host == "localhost" || host == "127.0.0.1" || host == "::1";
  NativeClient client(address_of(command), command.database, command.compression.value_or(!is_near));
  ScriptRunner runner(std::move(request),
                      [&](const Request& each, const Settings& settings, ResultSink& result, const auto& control) {
                        client.execute(each, settings, result, *control);
                      });
  if (is_interactive(command)) return run_shell(runner, command);

  runner.echoes = command.echo;
  runner.ignores_errors = command.ignore_error;
  Console console(
      {.report = command.time ? Console::Report::seconds : Console::Report::none, .progress = command.progress});
  std::unique_ptr<ByteSource> data = piped_data(command);
  for (const std::string& script : read_scripts(command)) runner.run(script, data, console);
}

}  // namespace stoa
