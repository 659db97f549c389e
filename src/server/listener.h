#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/connection.h"

namespace stoa {

/// Accepts TCP connections, and serves each on a thread of its own. It knows no protocol.
class Listener {
 public:
  /// Further clients wait in the kernel's queue until a connection ends.
  static constexpr size_t max_connections = 4096;

  /// Called from many threads at once. The connection closes when it returns or throws.
  using Serve = std::function<void(Connection&)>;

  /// Is listening on return. Throws Error if an address cannot be used.
  Listener(const std::vector<std::string>& hosts, uint16_t port, Serve serve);
  /// Stops accepting, stops every connection and joins their threads.
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace stoa
