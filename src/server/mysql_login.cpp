#include "server/mysql_login.h"

#include <openssl/pem.h>
#include <openssl/rsa.h>

#include <atomic>
#include <random>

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

constexpr std::string_view native_plugin = "mysql_native_password";

constexpr size_t max_login_bytes = 64 << 10;

std::string make_challenge() {
  std::random_device device;
  std::uniform_int_distribution<int> printable('!', '~');
  std::string challenge(20, ' ');
  for (char& c : challenge) c = static_cast<char>(printable(device));
  return challenge;
}

void put_greeting(PacketWriter& out, uint32_t connection, std::string_view challenge, bool offers_tls) {
  constexpr uint8_t protocol_version = 10;
  out.put(protocol_version);
  out.put_terminated(fmt::format("{}-ClickHouse", compatible_version));
  out.put(connection);
  out.put_terminated(challenge.substr(0, 8));
  out.put(static_cast<uint16_t>(own_capabilities | (offers_tls ? tls : 0)));
  out.put(utf8mb4);
  out.put(status_autocommit);
  out.put(static_cast<uint16_t>(own_capabilities >> 16));
  out.put(static_cast<uint8_t>(challenge.size() + 1));
  out.put(std::array<char, 10>{});
  out.put_terminated(challenge.substr(8));
  out.put_terminated(native_plugin);
}

/// The key with which clients encrypt a password when there is no TLS. It lasts as long as the process.
class PasswordKey {
 public:
  static const PasswordKey& instance() {
    static const PasswordKey key;
    return key;
  }

  [[nodiscard]] std::string public_part() const {
    const std::unique_ptr<BIO, decltype(&BIO_free)> memory(BIO_new(BIO_s_mem()), BIO_free);
    char* text = nullptr;
    PEM_write_bio_PUBKEY(memory.get(), key_.get());
    const auto size = static_cast<size_t>(BIO_get_mem_data(memory.get(), &text));
    return {text, size};
  }

  /// What cannot be decrypted comes back as it is, and so fails as a wrong password does.
  [[nodiscard]] std::string decrypt(const std::string& sent) const {
    const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> context(EVP_PKEY_CTX_new(key_.get(), nullptr),
                                                                              EVP_PKEY_CTX_free);
    std::string plain(bits / 8, '\0');
    size_t size = plain.size();
    const bool succeeds = EVP_PKEY_decrypt_init(context.get()) > 0 &&
                          EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_OAEP_PADDING) > 0 &&
                          EVP_PKEY_decrypt(context.get(), reinterpret_cast<unsigned char*>(plain.data()), &size,
                                           reinterpret_cast<const unsigned char*>(sent.data()), sent.size()) > 0;
    return succeeds ? plain.substr(0, size) : sent;
  }

 private:
  static constexpr size_t bits = 2048;

  PasswordKey() : key_(EVP_RSA_gen(bits), EVP_PKEY_free) {
    if (!key_) throw Error(ErrorCode::system_error, "Cannot make an RSA key");
  }

  std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key_;
};

/// Sends one packet, and gives the client's answer.
std::string ask(Channel& channel, const auto& fill) {
  channel.send_packet(fill);
  channel.flush();
  std::string answer;
  if (!channel.receive(answer, max_login_bytes))
    throw Error(ErrorCode::network_error, "The client left while it logged in");
  return answer;
}

std::string ask_with_plugin(Channel& channel, std::string_view plugin, std::string_view challenge) {
  return ask(channel, [&](PacketWriter& out) {
    out.put(uint8_t{0xfe});
    out.put_terminated(plugin);
    out.put_terminated(challenge);
  });
}

/// The password itself, which a salted hash cannot do without.
std::string ask_for_password(Channel& channel, std::string_view challenge) {
  constexpr std::string_view wants_key = "\1";
  std::string password = ask_with_plugin(channel, "sha256_password", challenge);
  if (password == wants_key) {
    const PasswordKey& key = PasswordKey::instance();
    password = key.decrypt(
        ask(channel, [&](PacketWriter& out) { out.put_bytes(std::string(wants_key) + key.public_part()); }));
    for (size_t i = 0; i < password.size(); ++i)
      password[i] = static_cast<char>(password[i] ^ challenge[i % challenge.size()]);
  }
  if (password.ends_with('\0')) password.pop_back();
  return password;
}

}  // namespace

std::optional<Login> log_in(Connection& connection, Channel& channel, const Engine& engine,
                            const MysqlServerOptions& options) {
  static std::atomic<uint32_t> last_connection = 0;
  Login login{.connection = ++last_connection};
  Credentials credentials{.challenge = make_challenge(), .address = connection.peer_address()};
  channel.send_packet(
      [&](PacketWriter& out) { put_greeting(out, login.connection, credentials.challenge, options.tls != nullptr); });
  channel.flush();
  std::string answer;
  if (!channel.receive(answer, max_login_bytes)) return std::nullopt;
  if ((ByteReader(answer).get<uint32_t>() & tls) != 0) {
    if (!options.tls) throw Error(ErrorCode::not_implemented, "The server has no certificate for TLS");
    connection.start_tls(options.tls);
    if (!channel.receive(answer, max_login_bytes)) return std::nullopt;
  } else if (options.requires_tls) {
    throw Error(ErrorCode::authentication_failed, "The server requires TLS");
  }

  connection.check_welcome();

  ByteReader in(answer);
  const auto capabilities = in.get<uint32_t>();
  if ((capabilities & protocol_41) == 0) throw Error(ErrorCode::not_implemented, "The client is older than MySQL 4.1");
  channel.deprecates_eof = (capabilities & deprecate_eof) != 0;
  std::ignore = in.get_bytes(28);  // Its largest packet, its character set and padding.
  credentials.user = get_terminated(in);
  credentials.password = (capabilities & long_auth_data) != 0 ? get_string(in) : in.get_bytes(in.get<uint8_t>());
  if ((capabilities & connect_with_database) != 0) login.database = get_terminated(in);
  const std::string_view plugin = get_terminated(in);

  const bool is_native = plugin.empty() || plugin == native_plugin;
  if (!is_native && engine.takes_challenge(credentials.user)) {
    credentials.password = ask_with_plugin(channel, native_plugin, credentials.challenge);
  } else if (!engine.takes_challenge(credentials.user)) {
    credentials.password = ask_for_password(channel, std::exchange(credentials.challenge, {}));
  }
  login.user = engine.authenticate(credentials);
  return login;
}

}  // namespace stoa::mysql
