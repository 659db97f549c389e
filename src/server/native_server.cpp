#include "stoa/server/native_server.h"

#include "server/native_query.h"
#include "stoa/network/listener.h"

namespace stoa {
namespace native {
namespace {

constexpr std::string_view answer_to_http =
    "HTTP/1.0 400 Bad Request\r\n\r\nThis port speaks the native protocol. HTTP has its own, by default 8123.\r\n";

/// Null if the client speaks another protocol.
std::unique_ptr<Session> greet(Channel& channel, Engine& engine) {
  const auto type = channel.receive_type<ClientPacket>(max_hello_bytes);
  if (std::string_view("GHOP").contains(static_cast<char>(type))) {
    channel.connection.send({answer_to_http});
    return nullptr;
  }
  if (type != ClientPacket::hello) throw unexpected(type);
  channel.connection.check_welcome();
  const ClientHello hello = ClientHello::read(channel.input);
  if (hello.revision < oldest_revision) {
    throw Error(ErrorCode::not_implemented, "The client speaks revision {}, but the oldest supported is {}",
                hello.revision, oldest_revision);
  }
  channel.revision = std::min(hello.revision, own_revision);
  std::unique_ptr<Session> session = engine.open_session(engine.authenticate(
      {.user = hello.user, .password = hello.password, .address = channel.connection.peer_address()}));
  if (!hello.database.empty()) session->use_database(hello.database);

  std::string answer;
  ServerHello{.time_zone = TimeZone::system().name(), .display_name = host_name()}.write(ByteWriter(answer));
  channel.connection.send({answer});
  channel.connection.set_timeout(Channel::timeout);
  if (channel.revision >= since::addendum) std::ignore = channel.input.get_string();  // There are no quotas.
  return session;
}

/// Besides queries and pings, what was under way when the last query ended may still come.
void answer_packet(Channel& channel, Session& session) {
  constexpr auto pong = static_cast<char>(ServerPacket::pong);
  const auto type = channel.receive_type<ClientPacket>();
  if (type == ClientPacket::query) {
    answer_query(channel, session);
  } else if (type == ClientPacket::ping) {
    channel.connection.send({{&pong, 1}});
  } else if (type == ClientPacket::data || type == ClientPacket::text) {
    std::ignore = channel.input.get_string();
    if (type == ClientPacket::data) std::ignore = channel.receive_block();
  } else if (type != ClientPacket::cancel) {
    throw unexpected(type);
  }
}

void serve(Connection& connection, Engine& engine) {
  Channel channel(connection);
  try {
    const std::unique_ptr<Session> session = greet(channel, engine);
    while (session && channel.await_packet(Connection::idle_limit)) {
      if (!channel.input.has_unread() && connection.peer_closed()) return;
      answer_packet(channel, *session);
    }
  } catch (...) {
    const Error error = current_error();
    // After a timeout, half a packet may have gone out.
    if (error.code() == ErrorCode::socket_timeout) throw;
    std::string packet;
    write_exception(error, ByteWriter(packet));
    connection.send({packet});
  }
  connection.linger();
}

}  // namespace
}  // namespace native

NativeServer::NativeServer(Engine& engine, const std::vector<Endpoint>& endpoints) {
  for (const Endpoint& endpoint : endpoints) {
    listeners_.push_back(
        std::make_unique<Listener>(endpoint, [&engine](Connection& connection) { native::serve(connection, engine); }));
  }
}

NativeServer::~NativeServer() = default;

}  // namespace stoa
