#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "stoa/server/native_client.h"

namespace stoa {

struct ServerCommand {
  std::string path = "data";
  std::vector<std::string> listen_hosts = {"127.0.0.1"};
  std::vector<std::string> allowed_origins;
  std::vector<std::string> allowed_hosts;
  uint16_t http_port = 8123;
  uint16_t tcp_port = 9000;
  uint16_t mysql_port = 9004;
  std::string log_level = "info";
};

/// Serves until SIGTERM or SIGINT. Requires: the process has one thread. Throws Error if it cannot start.
void run_server(const ServerCommand& command);

/// What `stoa local` and `stoa client` have in common.
struct ScriptCommand {
  std::vector<std::string> queries;
  std::vector<std::string> query_files;
  std::string database;
  std::string format;
  std::string history_file;
  bool multiline = false;
  bool time = false;
  bool progress = false;
  /// Settings and param_NAME, each as `--name=value` or as `--name` and `value`.
  std::vector<std::string> other_arguments;
};

struct LocalCommand : ScriptCommand {
  std::string path;
  std::string input_format;  ///< If empty, `format`; and likewise the next.
  std::string output_format;
  std::string structure;
};

struct ClientCommand : ScriptCommand {
  ServerAddress server;
  std::string query_id;
  std::optional<bool> compression;  ///< If not said, only to another machine.
};

// These run the statements between standard input and standard output, and throw the first Error. Without statements
// they read them from standard input, which on a terminal makes them a shell.
void run_local(const LocalCommand& command);
void run_client(const ClientCommand& command);

}  // namespace stoa
