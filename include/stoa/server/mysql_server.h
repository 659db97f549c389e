#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "stoa/engine/engine.h"

namespace stoa {

class Listener;

/// MySQL's protocol to an engine, which must outlive it. Each connection has a thread and a session.
class MysqlServer {
 public:
  /// Is listening on return. `hosts` are addresses or names. Throws Error if one of them cannot be used.
  MysqlServer(Engine& engine, const std::vector<std::string>& hosts, uint16_t port);
  /// Stops accepting, cancels the running statements and waits for every connection to end.
  ~MysqlServer();
  MysqlServer(const MysqlServer&) = delete;
  MysqlServer& operator=(const MysqlServer&) = delete;

 private:
  std::unique_ptr<Listener> listener_;
};

}  // namespace stoa
