#pragma once

#include <optional>

#include "server/mysql_wire.h"
#include "stoa/engine/engine.h"

namespace stoa::mysql {

struct Login {
  /// The number by which the client knows its connection.
  uint32_t connection = 0;
  UserId user = 0;

  /// May be empty.
  std::string database;
};

/// Greets the client and checks its password. Nothing if it leaves. Throws if it is refused.
[[nodiscard]] std::optional<Login> log_in(Channel& channel, const Engine& engine, const std::string& address);

}  // namespace stoa::mysql
