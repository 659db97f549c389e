#include "stoa/server/http_server.h"

#include "server/browser_guard.h"
#include "server/console.h"
#include "server/http_query.h"
#include "server/listener.h"
#include "server/metrics.h"

namespace stoa {
namespace {

void answer_plainly(HttpRequest& request, HttpResponse& response, int status, std::string_view text,
                    std::string_view content_type = "text/plain; charset=UTF-8") {
  if (!request.drain()) response.set_keep_alive(false);
  response.set_status(status);
  response.add_header("Content-Type", content_type);
  response.write(text);
  response.finish();
}

void allow_origin(const HttpRequest& request, HttpResponse& response, std::string_view origin) {
  if (origin.empty()) return;
  response.add_header("Access-Control-Allow-Origin", origin);
  response.add_header("Access-Control-Expose-Headers", "*");
  response.add_header("Vary", "Origin");
  if (request.method() != "OPTIONS") return;
  response.add_header("Access-Control-Allow-Methods", "GET, HEAD, POST");
  response.add_header("Access-Control-Allow-Headers", request.header("Access-Control-Request-Headers"));
}

void route(Connection& connection, HttpRequest& request, HttpResponse& response, SessionTable& sessions) {
  response.set_keep_alive(request.keep_alive());
  if (request.method() == "HEAD") response.omit_body();
  // Without chunks, only a length can tell a whole response from one that broke off.
  if (request.is_http_1_0()) response.hold(HttpResponse::hold_everything);

  const std::string_view path = request.path();
  const bool asks_nothing = request.method() != "POST" && request.query_string().empty() && !request.has_body();
  if (request.method() == "OPTIONS") {
    answer_plainly(request, response, 204, "");
  } else if (path == "/ping" || path == "/replicas_status" || (path == "/" && asks_nothing)) {
    answer_plainly(request, response, 200, "Ok.\n");
  } else if (path == "/") {
    answer_query(connection, request, response, sessions);
  } else if (path == "/metrics") {
    const std::string text = prometheus_metrics(*sessions.engine().open_own_session());
    answer_plainly(request, response, 200, text, "text/plain; version=0.0.4; charset=UTF-8");
  } else if (const std::optional<ConsoleFile> file = find_console_file(path)) {
    response.add_header("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'");
    answer_plainly(request, response, 200, file->text, file->content_type);

  } else {
    answer_plainly(request, response, 404,
                   "There is nothing at this path. Send SQL to / and health checks to /ping, or open /play.\n");
  }
}

/// Answers one request, and returns whether another may follow.
bool serve_request(Connection& connection, HttpRequest& request, SessionTable& sessions, const BrowserAccess& access) {
  HttpResponse response(connection);
  try {
    if (!request.next()) return false;
    allow_origin(request, response, check_browser_access(request, connection.is_loopback(), access));
  } catch (const Error& error) {
    answer_error(response, error);
    connection.linger();
    return false;
  }
  route(connection, request, response, sessions);
  if (!response.keep_alive()) connection.linger();
  return response.keep_alive();
}

void serve(Connection& connection, SessionTable& sessions, const BrowserAccess& access) {
  HttpRequest request(connection);
  while (serve_request(connection, request, sessions, access)) {
  }
}

}  // namespace

struct HttpServer::State {
  State(Engine& engine, const std::vector<std::string>& hosts, uint16_t port, BrowserAccess browsers)
      : access(std::move(browsers)),
        sessions(engine),
        listener(hosts, port, [this](Connection& connection) { serve(connection, sessions, access); }) {}

  BrowserAccess access;
  SessionTable sessions;
  Listener listener;
};

HttpServer::HttpServer(Engine& engine, const std::vector<std::string>& hosts, uint16_t port, BrowserAccess access)
    : state_(std::make_unique<State>(engine, hosts, port, std::move(access))) {}

HttpServer::~HttpServer() = default;

}  // namespace stoa
