#pragma once

#include <optional>

#include "server/mysql_wire.h"

namespace stoa::mysql {

struct Login {
  /// The number by which the client knows its connection.
  uint32_t connection = 0;
  std::string user;

  /// Empty if the client has no password.
  std::string proof;

  /// May be empty.
  std::string database;
};

/// Sends the server's greeting and reads the answer, which is yet to be checked. Nothing if the client leaves.
[[nodiscard]] std::optional<Login> greet(Channel& channel);

}  // namespace stoa::mysql
