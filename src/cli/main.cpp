#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "stoa/server/error_text.h"

namespace stoa {
namespace {

void add_server_command(CLI::App& app, ServerCommand& command) {
  CLI::App& server = *app.add_subcommand("server", "Serve a data folder");
  server.add_option("-C,--config-file,--config", command.config_file, "ClickHouse's config.xml; flags win over it");
  const auto add = [&](const char* flags, const char* element, const char* description) {
    server.add_option(flags, command.elements[element], description)->allow_extra_args(false);
  };
  add("--path", "path", "The data folder, made if missing (data)");
  add("--listen-host", "listen_host", "An address to listen on; may be repeated (127.0.0.1)");
  add("--allow-origin", "allow_origin", "An origin whose web pages may use the server; may be repeated");
  add("--allow-host", "allow_host", "A host name that requests to loopback may use; may be repeated");
  add("--http-port", "http_port", "The port of the HTTP interface (8123)");
  add("--tcp-port", "tcp_port", "The port of the native protocol (9000)");
  add("--mysql-port", "mysql_port", "The port of MySQL's protocol (9004)");
  add("--https-port", "https_port", "The port of HTTPS");
  add("--tcp-port-secure", "tcp_port_secure", "The port of the native protocol with TLS");
  add("--certificate", "openSSL.server.certificateFile", "The certificate for TLS, with its chain");
  add("--private-key", "openSSL.server.privateKeyFile", "The certificate's key");
  add("--log-level", "logger.level", "How much to log: debug, info, warning, error or none (info)");
  server.add_option("--print", command.print, "Print an element of the configuration, such as logger.level, and exit");
  server.footer("Any other --NAME=VALUE sets an element of the configuration.");
  server.allow_extras();
  server.callback([&command, &server] {
    command.other_arguments = server.remaining();
    run_server(command);
  });
}

void add_script_options(CLI::App& app, ScriptCommand& command) {
  // CLI11 would otherwise split a value in brackets at its commas, and take the next argument too.
  app.add_option("-q,--query", command.queries, "Statements, separated by semicolons")->allow_extra_args(false);
  app.add_option("--queries-file", command.query_files, "A file of statements")->excludes("--query");
  app.add_option("-d,--database", command.database, "The current database");
  app.add_option("-f,--format", command.format, "The format (TabSeparated, and in the shell PrettyCompact)");
  app.add_flag_callback("-E,--vertical", [&command] { command.format = "Vertical"; }, "As --format Vertical");
  app.add_flag("-n,--multiquery")->description("Has no effect: several statements are always allowed");
  app.add_flag("--stacktrace,--no-warnings")->description("Have no effect: there are neither");
  app.add_flag("-m,--multiline", command.multiline, "In the shell, only a semicolon ends a statement");
  app.add_option("--history-file,--history_file", command.history_file, "The shell's history (~/.stoa_history)");
  app.set_version_flag("-V,--version", "Stoa " STOA_VERSION);
  app.footer("--param_NAME=VALUE fills {NAME:Type}. Any other --NAME=VALUE is a setting.");
  app.allow_extras();
}

void add_local_command(CLI::App& app, LocalCommand& command) {
  CLI::App& local = *app.add_subcommand("local", "Run SQL on files and standard input, without a server");
  add_script_options(local, command);
  local.add_option("--path", command.path, "A data folder; without one, tables last until the end of the run");
  local.add_option("--input-format", command.input_format, "The format of standard input, the table named `table`");
  local.add_option("--output-format", command.output_format, "The format of results");
  local.add_option("-S,--structure", command.structure, "The columns of standard input: 'id UInt64, name String'");
  local.callback([&command, &local] {
    command.other_arguments = local.remaining();
    run_local(command);
  });
}

void add_client_command(CLI::App& app, ClientCommand& command) {
  CLI::App& client = *app.add_subcommand("client", "Run SQL on a server");
  client.set_help_flag("--help", "Print this help message and exit");
  ServerAddress& server = command.server;
  client.add_option("-h,--host", server.host, "The server (localhost)")->envname("CLICKHOUSE_HOST");
  client.add_option("--port", server.port, "The port of its native protocol (9000, or 9440 with TLS)");
  client.add_option("-u,--user", server.user, "The user (default)")->envname("CLICKHOUSE_USER");
  client.add_option("--password", server.password, "The user's password; without a value, it is asked for")
      ->envname("CLICKHOUSE_PASSWORD");
  client.add_flag("--ask-password", command.ask_password, "Ask for the password on the terminal");
  CLI::Option* secure = client.add_flag("-s,--secure", command.secure, "Use TLS");
  client.add_option("--ca-file", command.tls.authorities, "The authorities to trust, in place of the system's")
      ->needs(secure);
  client
      .add_flag_callback(
          "--accept-invalid-certificate", [&command] { command.tls.checks_server = false; },
          "Do not check who the server is")
      ->needs(secure);
  add_script_options(client, command);
  client.add_option("--query_id", command.query_id, "The id of the statements");
  client.add_option("--compression", command.compression, "Whether to compress results (unless on this machine)");
  client.add_flag("-t,--time", command.time, "Print the seconds that each statement took to standard error");
  client.add_flag("--progress", command.progress, "Show progress on standard error, as the shell does")
      ->transform([](const std::string& place) { return place == "err" || place == "tty" ? "on" : place; });
  client.add_option("--output-format", command.format, "The same as --format");
  client.add_flag("--echo", command.echo, "Print each statement before it runs");
  client.add_flag("--ignore-error", command.ignore_error, "Report a statement that fails, and go on");
  client.callback([&command, &client] {
    command.other_arguments = client.remaining();
    run_client(command);
  });
}

/// Rewrites what ClickHouse's programs take, and CLI11 would take another way.
std::vector<const char*> arguments_for_parser(std::vector<const char*> arguments) {
  if (arguments.empty()) return {"stoa"};
  for (const char* command : {"client", "local", "server"}) {
    if (std::filesystem::path(arguments.front()).filename() == std::string("clickhouse-") + command) {
      arguments.insert(arguments.begin() + 1, command);
    }
  }
  if (arguments.size() > 1 && arguments[1] == std::string_view("server")) std::erase(arguments, std::string_view("--"));
  if (const auto flag = std::ranges::find(arguments, std::string_view("--password")); flag != arguments.end()) {
    if (flag + 1 == arguments.end() || *flag[1] == '-') *flag = "--ask-password";
  }
  // To CLI11, an empty value after the sign means that the next argument is the value.
  for (const char* flag : {"--password", "--http-port", "--tcp-port", "--mysql-port"}) {
    if (const auto empty = std::ranges::find(arguments, std::string(flag) + '='); empty != arguments.end()) {
      *empty = "";
      arguments.insert(empty, flag);
    }
  }
  return arguments;
}

int run(int argc, char** argv) {
  spdlog::set_default_logger(spdlog::stderr_color_mt("stoa"));
  spdlog::set_pattern(log_pattern);

  CLI::App app("Stoa, a column store that speaks ClickHouse's SQL", "stoa");
  app.set_version_flag("--version", "Stoa " STOA_VERSION);
  app.require_subcommand(1);
  ServerCommand server;
  LocalCommand local;
  ClientCommand client;
  add_server_command(app, server);
  add_local_command(app, local);
  add_client_command(app, client);
  const std::vector<const char*> arguments = arguments_for_parser({argv, argv + argc});
  CLI11_PARSE(app, static_cast<int>(arguments.size()), arguments.data());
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
