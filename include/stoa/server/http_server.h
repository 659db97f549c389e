#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stoa/engine/engine.h"
#include "stoa/network/endpoint.h"

namespace stoa {

/// What browsers may do beyond using the server from its own pages under its own address.
struct BrowserAccess {
  /// Such as "https://app.example.com". Their pages may read and write everything.
  std::vector<std::string> origins;

  /// Names, without a port, that a request to a loopback address may give as its Host.
  std::vector<std::string> hosts;
};

struct HttpServerOptions {
  /// They share their sessions.
  std::vector<Endpoint> endpoints;
  BrowserAccess browsers;
  std::string metrics_path = "/metrics";
  /// A port that serves nothing but the metrics.
  std::optional<Endpoint> metrics_endpoint;
};

/// ClickHouse's HTTP interface to an engine, which must outlive it.
///
/// Each connection has a thread that reads a request, runs its statement and writes the response, so a small query
/// is never handed from one thread to another.
class HttpServer {
 public:
  /// Is listening on return. Throws Error if an address cannot be used.
  HttpServer(Engine& engine, HttpServerOptions options);
  /// Stops accepting, cancels the running statements and waits for every connection to end.
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stoa
