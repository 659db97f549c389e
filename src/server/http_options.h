#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/http_request.h"
#include "server/session_table.h"
#include "stoa/base/compression.h"
#include "stoa/engine/engine.h"

namespace stoa {

/// What the URL and the headers of a request ask for.
struct HttpOptions {
  std::string query;
  Request request;  ///< All but `sql` and `body`.
  SessionOptions session;
  std::string user = "default";
  std::string password;
  size_t buffer_bytes = 0;
  bool wait_end_of_query = false;
  bool framed_response = false;
  bool framed_request = false;
  uint64_t native_revision = 0;  ///< Of a result in the Native format.
};

/// Throws Error for a bad value, and for what is not supported.
[[nodiscard]] HttpOptions read_options(const HttpRequest& http);

/// Takes one parameter that is no credential. Throws Error for a bad value.
void read_parameter(HttpOptions& options, std::string name, std::string value);

/// The best of the methods that an Accept-Encoding header allows.
[[nodiscard]] Compression choose_encoding(std::string_view accept_encoding);

}  // namespace stoa
