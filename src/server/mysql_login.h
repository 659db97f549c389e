#pragma once

#include <optional>

#include "server/mysql_wire.h"
#include "stoa/server/mysql_server.h"

namespace stoa::mysql {

struct Login {
  /// The number by which the client knows its connection.
  uint32_t connection = 0;
  UserId user = 0;

  /// May be empty.
  std::string database;
};

/// Greets the client and checks its password. Nothing if it leaves. Throws if it is refused.
[[nodiscard]] std::optional<Login> log_in(Connection& connection, Channel& channel, const Engine& engine,
                                          const MysqlServerOptions& options);

}  // namespace stoa::mysql
