#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "stoa/server/native_client.h"

namespace stoa {

inline constexpr const char* log_pattern = "%Y-%m-%d %H:%M:%S.%e %^%l%$ %v";

struct ServerCommand {
  /// Values by the path of an element of the configuration, such as "logger.level".
  using Elements = std::map<std::string, std::vector<std::string>>;

  std::string config_file;
  Elements elements;
  /// More elements, each as `--path=value` or as `--path` and `value`.
  std::vector<std::string> other_arguments;
  /// The path of an element to print instead of serving.
  std::string print;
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
  ServerAddress server;  ///< A port of 0 is the usual one.
  bool echo = false;
  bool ignore_error = false;
  bool secure = false;
  TlsClientOptions tls;
  bool ask_password = false;
  std::string query_id;
  std::optional<bool> compression;  ///< If not said, only to another machine.
};

// These run the statements between standard input and standard output, and throw the first Error. Without statements
// they read them from standard input, which on a terminal makes them a shell.
void run_local(const LocalCommand& command);
void run_client(const ClientCommand& command);

}  // namespace stoa
