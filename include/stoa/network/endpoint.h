#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "stoa/network/tls.h"

namespace stoa {

/// Where a server listens.
struct Endpoint {
  /// Addresses or names. "::" is every address, those of IPv4 too.
  std::vector<std::string> hosts;
  uint16_t port = 0;
  /// Whether it is enough that this machine has one of the hosts.
  bool skips_missing_hosts = false;
  /// Further clients are refused.
  size_t max_connections = 4096;
  /// If set, every connection begins with a handshake.
  TlsContextPtr tls;
};

/// Where a server is, and how to get in.
struct ServerAddress {
  std::string host = "localhost";
  uint16_t port = 0;
  std::string user = "default";
  std::string password;
  /// Null for a plain connection.
  TlsContextPtr tls;
};

}  // namespace stoa
