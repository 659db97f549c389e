#include "stoa/server/http_server.h"

#include <list>

#include "server/browser_guard.h"
#include "server/console.h"
#include "server/http_query.h"
#include "server/metrics.h"
#include "stoa/network/listener.h"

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

/// Answers the requests of one port.
class Router {
 public:
  enum class Scope : uint8_t { everything, metrics };

  Router(SessionTable& sessions, const HttpServerOptions& options, Scope scope)
      : sessions_(sessions), options_(options), scope_(scope) {}

  void operator()(Connection& connection) const {
    HttpRequest request(connection);
    while (serve_request(connection, request)) {
    }
  }

 private:
  /// Answers one request, and returns whether another may follow.
  bool serve_request(Connection& connection, HttpRequest& request) const {
    HttpResponse response(connection);
    try {
      if (!request.next()) return false;
      connection.check_welcome();
      allow_origin(request, response, check_browser_access(request, connection, options_.browsers));
    } catch (const Error& error) {
      answer_error(response, error);
      connection.linger();
      return false;
    }
    route(connection, request, response);
    if (!response.keep_alive()) connection.linger();
    return response.keep_alive();
  }

  void route(Connection& connection, HttpRequest& request, HttpResponse& response) const {
    response.set_keep_alive(request.keep_alive());
    if (request.method() == "HEAD") response.omit_body();
    // Without chunks, only a length can tell a whole response from one that broke off.
    if (request.is_http_1_0()) response.hold(HttpResponse::hold_everything);

    const std::string_view path = request.path();
    const bool asks_nothing = request.method() != "POST" && request.query_string().empty() && !request.has_body();
    if (request.method() == "OPTIONS") {
      answer_plainly(request, response, 204, "");
    } else if (path == options_.metrics_path) {
      const std::string text = prometheus_metrics(*sessions_.engine().open_own_session());
      answer_plainly(request, response, 200, text, "text/plain; version=0.0.4; charset=UTF-8");
    } else if (scope_ == Scope::metrics) {
      answer_plainly(request, response, 404, "There is nothing at this path. This port has only the metrics.\n");
    } else if (path == "/replicas_status") {
      const bool is_well = are_replicas_well(*sessions_.engine().open_own_session());
      answer_plainly(request, response, is_well ? 200 : 503, is_well ? "Ok.\n" : "A replica is read-only or behind.\n");
    } else if (path == "/ping" || (path == "/" && asks_nothing)) {
      answer_plainly(request, response, 200, "Ok.\n");
    } else if (path == "/") {
      answer_query(connection, request, response, sessions_);
    } else if (const std::optional<ConsoleFile> file = find_console_file(path)) {
      response.add_header("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'");
      answer_plainly(request, response, 200, file->text, file->content_type);
    } else {
      answer_plainly(request, response, 404,
                     "There is nothing at this path. Send SQL to / and health checks to /ping, or open /play.\n");
    }
  }

  SessionTable& sessions_;
  const HttpServerOptions& options_;
  Scope scope_;
};

}  // namespace

struct HttpServer::State {
  State(Engine& engine, HttpServerOptions given) : options(std::move(given)), sessions(engine) {
    if (options.metrics_endpoint) {
      listeners.emplace_back(*options.metrics_endpoint, Router(sessions, options, Router::Scope::metrics));
    }
    for (const Endpoint& endpoint : options.endpoints) {
      listeners.emplace_back(endpoint, Router(sessions, options, Router::Scope::everything));
    }
  }

  HttpServerOptions options;
  SessionTable sessions;
  std::list<Listener> listeners;
};

HttpServer::HttpServer(Engine& engine, HttpServerOptions options)
    : state_(std::make_unique<State>(engine, std::move(options))) {}

HttpServer::~HttpServer() = default;

}  // namespace stoa
