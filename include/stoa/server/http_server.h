#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "stoa/engine/engine.h"

namespace stoa {

/// What browsers may do beyond using the server from its own pages under its own address.
struct BrowserAccess {
  /// Such as "https://app.example.com". Their pages may read and write everything.
  std::vector<std::string> origins;

  /// Names, without a port, that a request to a loopback address may give as its Host.
  std::vector<std::string> hosts;
};

/// ClickHouse's HTTP interface to an engine, which must outlive it.
///
/// Each connection has a thread that reads a request, runs its statement and writes the response, so a small query
/// is never handed from one thread to another.
class HttpServer {
 public:
  /// Is listening on return. `hosts` are addresses or names. Throws Error if one of them cannot be used.
  HttpServer(Engine& engine, const std::vector<std::string>& hosts, uint16_t port, BrowserAccess access = {});
  /// Stops accepting, cancels the running statements and waits for every connection to end.
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stoa
