// Each input is all that a client sends to a real server of this process, on loopback.

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz/sandbox.h"
#include "fuzz/targets.h"
#include "stoa/base/bytes.h"
#include "stoa/base/scope_exit.h"
#include "stoa/server/http_server.h"
#include "stoa/server/mysql_server.h"
#include "stoa/server/native_server.h"

namespace stoa::fuzz {
namespace {

using namespace std::string_literals;

sockaddr_in loopback(uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

uint16_t free_port() {
  const int probe = ::socket(AF_INET, SOCK_STREAM, 0);
  const ScopeExit close([&] { ::close(probe); });
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  STOA_ASSERT(::bind(probe, generic, size) == 0 && ::getsockname(probe, generic, &size) == 0);
  return ntohs(address.sin_port);
}

/// Throws the first error that the answer shows of a fault in the server.
void converse(uint16_t port, std::string_view input) {
  const int client = ::socket(AF_INET, SOCK_STREAM, 0);
  const ScopeExit close([&] { ::close(client); });
  const sockaddr_in address = loopback(port);
  if (::connect(client, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
    // The fuzzer's timer has rung.
    if (errno == EINTR) return;
    throw Error(ErrorCode::logical_error, "Cannot connect: {}", std::generic_category().message(errno));
  }
  std::ignore = ::send(client, input.data(), input.size(), MSG_NOSIGNAL);
  ::shutdown(client, SHUT_WR);
  std::array<char, 1 << 16> answer{};
  for (ssize_t size = 0; (size = ::read(client, answer.data(), answer.size())) > 0;) {
    const std::string_view text(answer.data(), size);
    if (text.contains("(LOGICAL_ERROR)") && !input.contains("LOGICAL"))
      throw Error(ErrorCode::logical_error, "{}", text);
  }
}

template <typename Server>
Target served(const auto& options_of, std::vector<std::string> seeds) {
  struct Running {
    Sandbox sandbox;
    std::optional<Server> server;
  };
  const auto running = std::make_shared<Running>();
  const uint16_t port = free_port();
  running->server.emplace(running->sandbox.engine, options_of(Endpoint{.hosts = {"127.0.0.1"}, .port = port}));
  return {[running, port](std::string_view input) { converse(port, input); }, std::move(seeds)};
}

std::string text(std::string_view value) {
  std::string bytes;
  ByteWriter(bytes).put_string(value);
  return bytes;
}

std::string mysql_packet(char number, const std::string& payload) {
  return static_cast<char>(payload.size()) + "\0\0"s + number + payload;
}

}  // namespace

Target native_packets() {
  const std::string hello = "\0\4fuzz\1\1\xbc\xa9\3\0\7default\0\0"s;
  const std::string block = "\2\0\1\0\2\xff\xff\xff\xff\0"s;
  const std::string end = block + "\0\0"s;
  const std::string rows = block.substr(2) + "\2\1\1n\5UInt8\0\7\1s\6String\0\2ab"s;
  const auto query = [](std::string_view sql) {
    return "\1\0\0\x0bmax_threads\1\0011\0\0\2\0"s + text(sql) + "\1p\2\3'7'\0"s;
  };
  return served<NativeServer>([](const Endpoint& endpoint) { return std::vector{endpoint}; },
                              {hello + "\4" + query("SELECT {p:UInt8}, * FROM e") + "\2\1e" + rows + end + "\3",
                               hello + query("INSERT INTO t VALUES") + end + "\2\0"s + rows + end});
}

Target mysql_packets() {
  const std::string login =
      mysql_packet(1, "\x08\x82\x28\1"s + std::string(28, '\0') + "default\0\0default\0mysql_native_password\0"s);
  const auto command = [](const std::string& payload) { return mysql_packet(0, payload); };
  return served<MysqlServer>(
      [](const Endpoint& endpoint) { return MysqlServerOptions{.endpoint = endpoint}; },
      {login + command("\3SET NAMES utf8") + command("\3SELECT @@version, 1.5") + command("\2default") +
           command("\4t\0"s) + command("\x0e"),
       login + command("\x16SELECT ?, ?, ?, ?") + command("\x18\1\0\0\0\3\0long"s) +
           command("\x17\1\0\0\0\0\1\0\0\0\0\1\3\0\xfd\0\x0c\0\xfc\0\7\0\0\0\2ab\7\xe8\7\1\2\3\4\5"s) +
           command("\x1a\1\0\0\0"s) + command("\x19\1\0\0\0"s)});
}

Target http_requests() {
  const auto post = [](std::string_view target, std::string_view headers, std::string_view body) {
    return fmt::format("POST {} HTTP/1.1\r\nHost: localhost\r\n{}Content-Length: {}\r\n\r\n{}", target, headers,
                       body.size(), body);
  };
  return served<HttpServer>(
      [](const Endpoint& endpoint) { return HttpServerOptions{.endpoints = {endpoint}}; },
      {post("/?param_p=%37&compress=1", "Authorization: Basic ZGVmYXVsdDo=\r\nAccept-Encoding: gzip;q=0.5\r\n",
            "SELECT {p:UInt8}") +
           "GET /ping HTTP/1.0\r\n\r\n",
       "POST /?query=INSERT+INTO+t+FORMAT+CSV HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: "
       "chunked\r\n\r\n4\r\n1,a\n\r\n0\r\n\r\n",
       post("/?e_structure=n+UInt8&query=SELECT+*+FROM+e", "Content-Type: multipart/form-data; boundary=b\r\n",
            "--b\r\nContent-Disposition: form-data; name=\"e\"; filename=\"e\"\r\n\r\n1\n\r\n--b--\r\n")});
}

}  // namespace stoa::fuzz
