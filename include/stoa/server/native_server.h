#pragma once

#include <memory>
#include <vector>

#include "stoa/engine/engine.h"
#include "stoa/network/endpoint.h"

namespace stoa {

class Listener;

/// ClickHouse's native protocol to an engine, which must outlive it. Each connection has a thread and a session.
class NativeServer {
 public:
  /// Is listening on return. Throws Error if an address cannot be used.
  NativeServer(Engine& engine, const std::vector<Endpoint>& endpoints);
  /// Stops accepting, cancels the running statements and waits for every connection to end.
  ~NativeServer();
  NativeServer(const NativeServer&) = delete;
  NativeServer& operator=(const NativeServer&) = delete;

 private:
  std::vector<std::unique_ptr<Listener>> listeners_;
};

}  // namespace stoa
