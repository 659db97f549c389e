#pragma once

#include <functional>
#include <memory>

#include "stoa/network/connection.h"
#include "stoa/network/endpoint.h"

namespace stoa {

/// Accepts TCP connections, and serves each on a thread of its own. It knows no protocol.
class Listener {
 public:
  /// Called from many threads at once. The connection closes when it returns or throws.
  using Serve = std::function<void(Connection&)>;

  /// Is listening on return. Throws Error if an address cannot be used.
  Listener(Endpoint endpoint, Serve serve);
  /// Stops accepting, stops every connection and joins their threads.
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace stoa
