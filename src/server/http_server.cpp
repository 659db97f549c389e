#include "stoa/server/http_server.h"

#include "server/http_query.h"
#include "server/listener.h"

namespace stoa {
namespace {

void answer_plainly(HttpRequest& request, HttpResponse& response, int status, std::string_view text) {
  if (!request.drain()) response.set_keep_alive(false);
  response.set_status(status);
  response.add_header("Content-Type", "text/plain; charset=UTF-8");
  response.write(text);
  response.finish();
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
  } else {
    answer_plainly(request, response, 404,
                   "There is nothing at this path. Send SQL to / and health checks to /ping.\n");
  }
}

/// Answers one request, and returns whether another may follow.
bool serve_request(Connection& connection, HttpRequest& request, SessionTable& sessions) {
  HttpResponse response(connection);
  try {
    if (!request.next()) return false;
  } catch (const Error& error) {
    answer_error(response, error);
    connection.linger();
    return false;
  }
  route(connection, request, response, sessions);
  if (!response.keep_alive()) connection.linger();
  return response.keep_alive();
}

void serve(Connection& connection, SessionTable& sessions) {
  HttpRequest request(connection);
  while (serve_request(connection, request, sessions)) {
  }
}

}  // namespace

struct HttpServer::State {
  State(Engine& engine, const std::vector<std::string>& hosts, uint16_t port)
      : sessions(engine), listener(hosts, port, [this](Connection& connection) { serve(connection, sessions); }) {}

  SessionTable sessions;
  Listener listener;
};

HttpServer::HttpServer(Engine& engine, const std::vector<std::string>& hosts, uint16_t port)
    : state_(std::make_unique<State>(engine, hosts, port)) {}

HttpServer::~HttpServer() = default;

}  // namespace stoa
