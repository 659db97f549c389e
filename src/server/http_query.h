#pragma once

#include "server/http_request.h"
#include "server/http_response.h"
#include "server/session_table.h"
#include "stoa/base/error.h"
#include "stoa/network/connection.h"

namespace stoa {

/// Runs the statement of a request, and sends its result or its error. Afterwards `response.keep_alive()` says
/// whether the connection can take another request. Throws only if the response cannot be sent.
void answer_query(Connection& connection, HttpRequest& request, HttpResponse& response, SessionTable& sessions);

/// Sends `error` in place of whatever body was written, in compressed frames if `framed` and it is no refusal of
/// access. Requires: the response is not committed.
void answer_error(HttpResponse& response, const Error& error, bool framed = false);

}  // namespace stoa
