#pragma once

#include "cli/commands.h"
#include "cli/config_file.h"
#include "stoa/server/http_server.h"
#include "stoa/server/mysql_server.h"

namespace stoa {

/// The command's file, or without one the usual ports on loopback, with its flags put over that.
[[nodiscard]] Element configuration_of(const ServerCommand& command);

/// All that a server needs to start.
struct ServerConfig {
  EngineOptions engine;
  HttpServerOptions http;
  std::vector<Endpoint> native;
  MysqlServerOptions mysql;
  std::vector<std::string> warnings;

  /// Reads the users and the certificate too. `file` may be empty. Throws Error.
  [[nodiscard]] static ServerConfig of(const Element& root, const std::filesystem::path& file);
};

/// Sends the log where <logger> says.
void open_log(const Element& root);

}  // namespace stoa
