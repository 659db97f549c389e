#include "server/browser_guard.h"

#include <boost/asio/ip/address.hpp>

#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

bool lists(std::span<const std::string> names, std::string_view name) {
  return std::ranges::any_of(names, [&](const std::string& one) { return equals_ignoring_case(one, name); });
}

/// A Host header without its port and brackets.
std::string_view name_in(std::string_view host) {
  return host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
}

bool is_loopback(std::string_view name) {
  boost::system::error_code error;
  const auto address = boost::asio::ip::make_address(name, error);
  return error ? equals_ignoring_case(name, "localhost") : address.is_loopback();
}

}  // namespace

std::string_view check_browser_access(const HttpRequest& request, const Connection& connection,
                                      const BrowserAccess& access) {
  const std::string_view host = request.header("Host");
  if (const std::string_view name = name_in(host);
      connection.is_loopback() && !host.empty() && !is_loopback(name) && !lists(access.hosts, name)) {
    throw Error(ErrorCode::access_denied, "A request to loopback names the host {}", stoa::quoted_text(name))
        .with_hint("Start the server with --allow-host if that is one of its names.");
  }
  const std::string_view origin = request.header("Origin");
  if (!origin.empty() && lists(access.origins, origin)) return origin;
  // A browser sends no Origin for a script or an image, but still says whose page asked for it.
  const std::string_view site = request.header("Sec-Fetch-Site");
  const std::string_view scheme = connection.is_secure() ? "https" : "http";
  const bool is_own = origin.empty() ? site.empty() || site == "same-origin" || site == "none"
                                     : equals_ignoring_case(origin, fmt::format("{}://{}", scheme, host));
  if (is_own) return {};
  throw Error(ErrorCode::access_denied, "The request comes from a page of another origin")
      .with_hint("Start the server with --allow-origin if that page may use it.");
}

}  // namespace stoa
