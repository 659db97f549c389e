#include "stoa/access/login.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <charconv>

#include "stoa/base/error.h"
#include "stoa/base/int128.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

using Method = sql::Password::Method;

template <auto hash, size_t size>
std::string digest(std::string_view bytes) {
  std::string result(size, '\0');
  hash(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
       reinterpret_cast<unsigned char*>(result.data()));
  return result;
}

constexpr auto sha1 = digest<SHA1, SHA_DIGEST_LENGTH>;
constexpr auto sha256 = digest<SHA256, SHA256_DIGEST_LENGTH>;

std::string hash_of(const sql::Password& kept, std::string_view password) {
  return boost::algorithm::hex(kept.method == Method::sha256 ? sha256(std::string(password) + kept.salt)
                                                             : sha1(sha1(password)));
}

/// In a time that does not tell where they differ.
bool same_secret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

/// The answer is SHA1(password), masked with a hash of the challenge and of what is kept.
bool accepts_answer(const sql::Password& kept, std::string_view answer, std::string_view challenge) {
  std::string first_hash = sha1(std::string(challenge) + boost::algorithm::unhex(kept.text));
  if (answer.size() != first_hash.size()) return false;
  std::ranges::transform(first_hash, answer, first_hash.begin(), std::bit_xor<char>());
  return same_secret(boost::algorithm::hex(sha1(first_hash)), kept.text);
}

/// IPv4 addresses are mapped into IPv6.
struct Subnet {
  static constexpr unsigned all_bits = 128;

  static std::optional<Subnet> parse(const std::string& text) {
    const size_t slash = std::min(text.find('/'), text.size());
    const bool is_v4 = !text.contains(':');
    const std::string address = (is_v4 ? "::ffff:" : "") + text.substr(0, std::min(slash, text.find('%')));
    UInt128 bytes = 0;
    if (inet_pton(AF_INET6, address.c_str(), &bytes) != 1) return std::nullopt;
    Subnet subnet{.address = std::byteswap(bytes)};
    if (slash == text.size()) return subnet;
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + slash + 1, end, subnet.bits);
    if (parsed.ec != std::errc() || parsed.ptr != end || subnet.bits > (is_v4 ? 32 : all_bits)) return std::nullopt;
    if (is_v4) subnet.bits += all_bits - 32;
    return subnet;
  }

  [[nodiscard]] bool contains(const Subnet& other) const {
    return bits == 0 || (address ^ other.address) >> (all_bits - bits) == 0;
  }

  UInt128 address = 0;
  unsigned bits = all_bits;
};

bool is_loopback(const Subnet& client) {
  static const std::array loopback{Subnet::parse("127.0.0.0/8").value(), Subnet::parse("::1").value()};
  return std::ranges::any_of(loopback, [&](const Subnet& subnet) { return subnet.contains(client); });
}

}  // namespace

sql::Password hashed(sql::Password password) {
  if (password.method == Method::none || (!password.is_hash && password.text.empty())) return {};
  if (password.is_hash) {
    const size_t digits = 2 * (password.method == Method::sha256 ? SHA256_DIGEST_LENGTH : SHA_DIGEST_LENGTH);
    password.text = to_upper(password.text);
    if (password.text.size() != digits || password.text.find_first_not_of("0123456789ABCDEF") != std::string::npos) {
      throw Error(ErrorCode::bad_arguments, "The hash of a password must be {} hex digits", digits);
    }
    return password.text == hash_of(password, "") ? sql::Password() : password;
  }
  if (password.method == Method::sha256) {
    std::string salt(SHA256_DIGEST_LENGTH, '\0');
    if (RAND_bytes(reinterpret_cast<unsigned char*>(salt.data()), static_cast<int>(salt.size())) != 1) {
      throw Error(ErrorCode::system_error, "There are no random bytes for the salt of a password");
    }
    password.salt = boost::algorithm::hex(salt);
  }
  password.text = hash_of(password, password.text);
  password.is_hash = true;
  return password;
}

bool accepts_password(const Entity& user, std::string_view proof, std::string_view challenge) {
  return std::ranges::any_of(user.passwords, [&](const sql::Password& kept) {
    if (kept.method == Method::none) return proof.empty();
    if (challenge.empty()) return same_secret(hash_of(kept, proof), kept.text);
    return kept.method == Method::double_sha1 && accepts_answer(kept, proof, challenge);
  });
}

bool has_method(const Entity& user, Method method) {
  return std::ranges::contains(user.passwords, method, &sql::Password::method);
}

void check_host(const std::string& host) {
  if (host == "ANY" || host == "LOCAL" || Subnet::parse(host)) return;
  throw Error(ErrorCode::bad_arguments, "{} is no IP address, nor a subnet such as '10.0.0.0/8'",
              stoa::quoted_text(host));
}

bool accepts_address(const Entity& user, const std::string& address) {
  const std::optional<Subnet> client = Subnet::parse(address);
  if (!client) return false;
  if (!user.hosts) return !has_method(user, Method::none) || is_loopback(*client);
  return std::ranges::any_of(*user.hosts, [&](const std::string& host) {
    return host == "ANY" || (host == "LOCAL" ? is_loopback(*client) : Subnet::parse(host).value().contains(*client));
  });
}

}  // namespace stoa
