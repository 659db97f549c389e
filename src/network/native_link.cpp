#include "stoa/network/native_link.h"

namespace stoa::native {
namespace {

ServerPacket receive_greeting(Channel& channel, const ServerAddress& address) try {
  return channel.receive_type<ServerPacket>(max_hello_bytes);
} catch (const Error& error) {
  throw Error(ErrorCode::network_error, "The server sent no greeting: {}", error.what())
      .with_hint(address.tls ? "" : "If this port speaks TLS, add --secure.");
}

}  // namespace

Link::Link(const ServerAddress& address, const std::string& database, std::chrono::seconds limit)
    : connection(Connection::dial(address.host, address.port, limit), "the server") {
  connection.set_timeout(limit);
  if (address.tls) connection.start_tls(address.tls, address.host);
  std::string hello;
  ClientHello{.database = database, .user = address.user, .password = address.password}.write(ByteWriter(hello));
  connection.send({hello});
  const ServerPacket type = receive_greeting(channel, address);
  if (type == ServerPacket::exception) throw read_exception(channel.input);
  if (type != ServerPacket::hello) throw unexpected(type).with_hint("Is this the port of the native protocol?");
  server = ServerHello::read(channel.input);
  if (server.revision < own_revision) {
    throw Error(ErrorCode::not_implemented, "The server speaks revision {}, but {} is needed", server.revision,
                own_revision);
  }
  connection.send({{"\0", 1}});  // An empty quota key.
  connection.set_timeout(Channel::timeout);
}

bool Link::answers_ping(std::chrono::milliseconds limit) try {
  constexpr auto ping = static_cast<char>(ClientPacket::ping);
  connection.send({{&ping, 1}});
  return channel.await_packet(limit) && channel.receive_type<ServerPacket>() == ServerPacket::pong;
} catch (const Error&) {
  return false;
}

}  // namespace stoa::native
