#pragma once

#include "server/http_request.h"
#include "stoa/server/http_server.h"

namespace stoa {

/// Throws access_denied for a request that a page of another origin had a browser send, or that reached loopback
/// under a name that somebody else's DNS may point there, unless `access` allows that origin or name.
/// Returns the origin if it is an allowed one that is not the server's own, and else an empty text.
[[nodiscard]] std::string_view check_browser_access(const HttpRequest& request, const Connection& connection,
                                                    const BrowserAccess& access);

}  // namespace stoa
