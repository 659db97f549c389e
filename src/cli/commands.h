#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace stoa {

struct ServerCommand {
  std::string path = "data";
  std::vector<std::string> listen_hosts = {"127.0.0.1"};
  std::vector<std::string> allowed_origins;
  std::vector<std::string> allowed_hosts;
  uint16_t http_port = 8123;
  std::string log_level = "info";
};

/// Serves until SIGTERM or SIGINT. Requires: the process has one thread. Throws Error if it cannot start.
void run_server(const ServerCommand& command);

struct LocalCommand {
  std::vector<std::string> queries;
  std::string path;
  std::string database;
  std::string format;  ///< Of both input and output, unless they have their own.
  std::string input_format;
  std::string output_format;
  std::string structure;
  /// Settings and param_NAME, each as `--name=value` or as `--name` and `value`.
  std::vector<std::string> other_arguments;
};

/// Runs the statements between standard input and standard output. Throws the first Error.
void run_local(const LocalCommand& command);

}  // namespace stoa
