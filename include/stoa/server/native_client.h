#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "stoa/engine/engine.h"
#include "stoa/server/tls.h"

namespace stoa {

struct ServerAddress {
  std::string host = "localhost";
  uint16_t port = 0;
  std::string user = "default";
  std::string password;
  /// Null for a plain connection.
  TlsContextPtr tls;
};

/// A session on a server, over the native protocol. Used by one thread at a time.
class NativeClient {
 public:
  /// Is connected on return. Throws Error.
  NativeClient(ServerAddress address, const std::string& database, bool compressed);
  ~NativeClient();
  NativeClient(const NativeClient&) = delete;
  NativeClient& operator=(const NativeClient&) = delete;

  /// As Session::execute, with `control` following the server's progress. The result is formatted here, in
  /// `request.default_format` and under `settings`. The body has only the data of an INSERT.
  /// If the connection has been lost, a new one is made first, to `request.database`.
  void execute(const Request& request, const Settings& settings, ResultSink& result, QueryControl& control);

 private:
  struct Link;
  class Exchange;

  ServerAddress address_;
  bool compressed_;
  std::unique_ptr<Link> link_;
};

}  // namespace stoa
