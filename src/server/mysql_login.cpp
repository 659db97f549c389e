#include "server/mysql_login.h"

#include <atomic>
#include <random>

#include "stoa/engine/engine.h"

namespace stoa::mysql {
namespace {

constexpr uint32_t long_password = 1 << 0;  // Without it, MariaDB's clients take the server for one of their own.
constexpr uint32_t connect_with_database = 1 << 3;
constexpr uint32_t protocol_41 = 1 << 9;
constexpr uint32_t tls = 1 << 11;
constexpr uint32_t secure_connection = 1 << 15;
constexpr uint32_t plugin_auth = 1 << 19;
constexpr uint32_t long_auth_data = 1 << 21;
constexpr uint32_t deprecate_eof = 1 << 24;
constexpr uint32_t own_capabilities = long_password | connect_with_database | protocol_41 | secure_connection |
                                      plugin_auth | long_auth_data | deprecate_eof;

constexpr size_t max_login_bytes = 64 << 10;

std::string make_challenge() {
  std::random_device device;
  std::uniform_int_distribution<int> printable('!', '~');
  std::string challenge(20, ' ');
  for (char& c : challenge) c = static_cast<char>(printable(device));
  return challenge;
}

void put_greeting(PacketWriter& out, uint32_t connection, std::string_view challenge) {
  constexpr uint8_t protocol_version = 10;

  out.put(protocol_version);
  out.put_terminated(fmt::format("{}-ClickHouse", compatible_version));
  out.put(connection);
  out.put_terminated(challenge.substr(0, 8));
  out.put(static_cast<uint16_t>(own_capabilities));
  out.put(utf8mb4);
  out.put(status_autocommit);
  out.put(static_cast<uint16_t>(own_capabilities >> 16));
  out.put(static_cast<uint8_t>(challenge.size() + 1));
  out.put(std::array<char, 10>{});
  out.put_terminated(challenge.substr(8));
  out.put_terminated("mysql_native_password");
}

}  // namespace

std::optional<Login> greet(Channel& channel) {
  static std::atomic<uint32_t> last_connection = 0;
  const uint32_t connection = ++last_connection;
  channel.send_packet([&](PacketWriter& out) { put_greeting(out, connection, make_challenge()); });
  channel.flush();
  std::string answer;
  if (!channel.receive(answer, max_login_bytes)) return std::nullopt;

  ByteReader in(answer);
  const auto capabilities = in.get<uint32_t>();
  if ((capabilities & protocol_41) == 0) throw Error(ErrorCode::not_implemented, "The client is older than MySQL 4.1");
  if ((capabilities & tls) != 0) throw Error(ErrorCode::not_implemented, "TLS is not supported");
  channel.deprecates_eof = (capabilities & deprecate_eof) != 0;
  std::ignore = in.get_bytes(28);  // Its largest packet, its character set and padding.
  Login login{.connection = connection, .user = std::string(get_terminated(in))};
  login.proof = (capabilities & long_auth_data) != 0 ? get_string(in) : in.get_bytes(in.get<uint8_t>());
  if (login.proof == std::string_view("\0", 1)) login.proof.clear();  // How sha256_password says that there is none.
  if ((capabilities & connect_with_database) != 0) login.database = get_terminated(in);
  return login;
}

}  // namespace stoa::mysql
