#pragma once

#include "stoa/network/endpoint.h"
#include "stoa/network/native_channel.h"

namespace stoa::native {

/// A client's connection to a server, once they have greeted each other.
struct Link {
  /// Each step may take `limit`. Throws Error.
  Link(const ServerAddress& address, const std::string& database, std::chrono::seconds limit);

  /// Whether the server answers within `limit`. If not, the link is of no more use.
  [[nodiscard]] bool answers_ping(std::chrono::milliseconds limit);

  Connection connection;
  Channel channel{connection};
  ServerHello server;
};

}  // namespace stoa::native
