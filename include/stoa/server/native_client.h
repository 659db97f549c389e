#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "stoa/engine/engine.h"
#include "stoa/network/endpoint.h"

namespace stoa {

namespace native {
struct Link;
}  // namespace native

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
  class Exchange;

  ServerAddress address_;
  bool compressed_;
  std::unique_ptr<native::Link> link_;
};

}  // namespace stoa
