#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "stoa/server/error_text.h"

namespace stoa {
namespace {

void add_server_command(CLI::App& app, ServerCommand& command) {
  CLI::App& server = *app.add_subcommand("server", "Serve a data folder over HTTP");
  server.option_defaults()->always_capture_default();
  server.add_option("--path", command.path, "The data folder, made if missing");
  server.add_option("--listen-host", command.listen_hosts, "An address to listen on; may be repeated");
  server.add_option("--allow-origin", command.allowed_origins,
                    "An origin whose web pages may use the server; may be repeated");
  server.add_option("--allow-host", command.allowed_hosts,
                    "A host name that requests to loopback may use; may be repeated");
  server.add_option("--http-port", command.http_port, "The port of the HTTP interface");
  server.add_option("--tcp-port", "Reserved for the native protocol; not opened")->check(CLI::Range(0, 65535));
  server.add_option("--mysql-port", "Reserved for the MySQL protocol; not opened")->check(CLI::Range(0, 65535));
  server.add_option("--log-level", command.log_level, "How much to log to standard error")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));
  server.callback([&command] { run_server(command); });
}

void add_local_command(CLI::App& app, LocalCommand& command) {
  CLI::App& local = *app.add_subcommand("local", "Run SQL on files and standard input, without a server");
  // CLI11 would otherwise split a value in brackets at its commas, and take the next argument too.
  local.add_option("-q,--query", command.queries, "Statements, separated by semicolons")
      ->required()
      ->allow_extra_args(false);
  local.add_option("--path", command.path, "A data folder; without one, tables last until the end of the run");
  local.add_option("-d,--database", command.database, "The current database");
  local.add_option("-f,--format", command.format, "The format of both input and output (TabSeparated)");
  local.add_option("--input-format", command.input_format, "The format of standard input, the table named `table`");
  local.add_option("--output-format", command.output_format, "The format of results");
  local.add_option("-S,--structure", command.structure, "The columns of standard input: 'id UInt64, name String'");
  local.footer("--param_NAME=VALUE fills {NAME:Type}. Any other --NAME=VALUE is a setting.");
  local.allow_extras();
  local.callback([&command, &local] {
    command.other_arguments = local.remaining();
    run_local(command);
  });
}

int run(int argc, char** argv) {
  spdlog::set_default_logger(spdlog::stderr_color_mt("stoa"));
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e %^%l%$ %v");

  CLI::App app("Stoa, a column store that speaks ClickHouse's SQL", "stoa");
  app.set_version_flag("--version", "Stoa " STOA_VERSION);
  app.require_subcommand(1);
  ServerCommand server;
  LocalCommand local;
  add_server_command(app, server);
  add_local_command(app, local);
  CLI11_PARSE(app, argc, argv);
  return 0;
}

}  // namespace
}  // namespace stoa

/// A failure exits with the low byte of its error code, as ClickHouse's tools do.
int main(int argc, char** argv) try { return stoa::run(argc, argv); } catch (...) {
  const stoa::Error error = stoa::current_error();
  std::fprintf(stderr, "%s\n", stoa::error_text(error).c_str());
  return std::max(static_cast<int>(error.code()) % 256, 1);
}
