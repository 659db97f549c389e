#pragma once

#include <memory>
#include <optional>

#include "stoa/engine/engine.h"
#include "stoa/network/endpoint.h"

namespace stoa {

class Listener;

struct MysqlServerOptions {
  /// Without one, nothing is served. Its own `tls` is null, as a connection begins in the clear.
  std::optional<Endpoint> endpoint;
  /// If set, a client may ask for TLS before it logs in.
  TlsContextPtr tls;
  bool requires_tls = false;
};

/// MySQL's protocol to an engine, which must outlive it. Each connection has a thread and a session.
class MysqlServer {
 public:
  /// Is listening on return. Throws Error if an address cannot be used.
  MysqlServer(Engine& engine, const MysqlServerOptions& options);
  /// Stops accepting, cancels the running statements and waits for every connection to end.
  ~MysqlServer();
  MysqlServer(const MysqlServer&) = delete;
  MysqlServer& operator=(const MysqlServer&) = delete;

 private:
  std::unique_ptr<Listener> listener_;
};

}  // namespace stoa
