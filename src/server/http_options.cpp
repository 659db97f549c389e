#include "server/http_options.h"

#include <array>
#include <boost/beast/core/detail/base64.hpp>

#include "stoa/base/error.h"
#include "stoa/base/parse_number.h"
#include "stoa/base/text.h"
#include "stoa/network/percent_escapes.h"

namespace stoa {
namespace {

/// Removes and returns what comes before the first `separator`, or all of `text`.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(first.size() + 1, text.size()));
  return first;
}

bool parse_flag(std::string_view name, std::string_view text) {
  if (text == "1" || equals_ignoring_case(text, "true")) return true;
  if (text.empty() || text == "0" || equals_ignoring_case(text, "false")) return false;
  throw Error(ErrorCode::bad_arguments, "Parameter {} is 0 or 1, not {}", name, stoa::quoted_text(text));
}

size_t parse_size(std::string_view name, std::string_view text) {
  if (const auto size = parse_number<size_t>(text)) return *size;
  throw Error(ErrorCode::bad_arguments, "Parameter {} is a number, not {}", name, stoa::quoted_text(text));
}

void read_session_parameter(SessionOptions& session, std::string_view name, std::string value) {
  constexpr size_t max_id_bytes = 1024;
  constexpr unsigned max_timeout_seconds = 3600;
  if (name == "session_id") {
    if (value.size() > max_id_bytes) {
      throw Error(ErrorCode::bad_arguments, "A session_id can have at most {} bytes", max_id_bytes);
    }
    session.id = std::move(value);
  } else if (name == "session_timeout") {
    const auto seconds = parse_number<unsigned>(value);
    if (!seconds || *seconds > max_timeout_seconds) {
      throw Error(ErrorCode::invalid_session_timeout, "The session timeout is from 0 to {} seconds, not {}",
                  max_timeout_seconds, stoa::quoted_text(value));
    }
    session.timeout = std::chrono::seconds(*seconds);
  } else {
    (name == "session_check" ? session.must_exist : session.close) = parse_flag(name, value);
  }
}

struct Login {
  std::string user;
  std::string password;

  [[nodiscard]] bool given() const { return !user.empty() || !password.empty(); }
};

Login basic_credentials(std::string_view authorization) {
  namespace base64 = boost::beast::detail::base64;
  if (authorization.empty()) return {};
  if (!equals_ignoring_case(take_until(authorization, ' '), "Basic")) {
    throw Error(ErrorCode::authentication_failed, "The only supported scheme of Authorization is Basic");
  }
  std::string pair(authorization.size(), '\0');
  pair.resize(base64::decode(pair.data(), authorization.data(), authorization.size()).first);
  const size_t colon = pair.find(':');
  if (colon == std::string::npos) throw Error(ErrorCode::authentication_failed, "Malformed Basic credentials");
  return {pair.substr(0, colon), pair.substr(colon + 1)};
}

Login choose_credentials(const HttpRequest& http, Login in_url) {
  Login in_headers{std::string(http.header("X-ClickHouse-User")), std::string(http.header("X-ClickHouse-Key"))};
  const std::string_view authorization = http.header("Authorization");
  if (!in_headers.given()) return in_url.given() ? std::move(in_url) : basic_credentials(authorization);
  if (in_url.given() || !authorization.empty()) {
    throw Error(ErrorCode::authentication_failed,
                "The X-ClickHouse-User and X-ClickHouse-Key headers cannot be used with other credentials");
  }
  return in_headers;
}

}  // namespace

void read_parameter(HttpOptions& options, std::string name, std::string value) {
  constexpr std::string_view parameter_prefix = "param_";
  Request& request = options.request;
  if (name == "query") {
    options.query = std::move(value);
  } else if (name.starts_with(parameter_prefix)) {
    request.parameters[name.substr(parameter_prefix.size())] = std::move(value);
  } else if (name == "database") {
    request.database = std::move(value);
  } else if (name == "default_format") {
    if (!value.empty()) request.default_format = std::move(value);
  } else if (name == "query_id") {
    request.query_id = std::move(value);
  } else if (name == "session_id" || name == "session_timeout" || name == "session_check" || name == "close_session") {
    read_session_parameter(options.session, name, std::move(value));
  } else if (name == "buffer_size") {
    options.buffer_bytes = parse_size(name, value);
  } else if (name == "wait_end_of_query") {
    options.wait_end_of_query = parse_flag(name, value);
  } else if (name == "compress" || name == "decompress") {
    (name == "compress" ? options.framed_response : options.framed_request) = parse_flag(name, value);
  } else if (name == "client_protocol_version") {
    options.native_revision = parse_size(name, value);
  } else if (name == "role") {
    (request.roles ? *request.roles : request.roles.emplace()).push_back(std::move(value));
  } else if (name != "quota_key" && name != "stacktrace") {  // There are no quotas, and errors carry no stack.
    request.settings.push_back({std::move(name), std::move(value)});
  }
}

HttpOptions read_options(const HttpRequest& http) {
  HttpOptions options;
  Login in_url;
  for (std::string_view rest = http.query_string(); !rest.empty();) {
    std::string_view pair = take_until(rest, '&');
    std::string name = decoded_parameter(take_until(pair, '='));
    if (name == "user" || name == "password") {
      (name == "user" ? in_url.user : in_url.password) = decoded_parameter(pair);
    } else if (!name.empty()) {
      read_parameter(options, std::move(name), decoded_parameter(pair));
    }
  }
  const auto prefer_header = [&](std::string& value, std::string_view name) {
    if (const std::string_view text = http.header(name); !text.empty()) value = text;
  };
  prefer_header(options.request.database, "X-ClickHouse-Database");
  prefer_header(options.request.default_format, "X-ClickHouse-Format");
  prefer_header(options.request.query_id, "X-ClickHouse-Query-Id");
  options.request.read_only = http.method() != "POST";

  Login credentials = choose_credentials(http, std::move(in_url));
  if (!credentials.user.empty()) options.user = std::move(credentials.user);
  options.password = std::move(credentials.password);
  return options;
}

Compression choose_encoding(std::string_view accept_encoding) {
  using enum Compression;
  static constexpr std::array best_first{zstd, brotli, lz4, gzip, deflate, xz, bzip2, none};
  std::string list(accept_encoding);
  std::erase(list, ' ');
  const auto* best = &best_first.back();
  for (std::string_view rest = list; !rest.empty();) {
    std::string_view item = take_until(rest, ',');
    const auto method = find_compression(take_until(item, ';'));
    const bool refused = item.starts_with("q=0") && item.find_first_of("123456789") == std::string_view::npos;
    if (method && !refused) best = std::min(best, std::ranges::find(best_first, *method));
  }
  return *best;
}

}  // namespace stoa
