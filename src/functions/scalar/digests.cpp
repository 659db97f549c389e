// Checksums and digests of one string.
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <zlib.h>

#include "functions/family.h"
#include "functions/lift.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

using Text = std::string_view;

uint32_t crc_32(Text bytes) noexcept { return static_cast<uint32_t>(crc32_z(0, unsigned_bytes(bytes), bytes.size())); }

/// Lowest bit first, starting from zero and with no final inversion.
template <typename T, T polynomial>
T plain_crc(Text bytes) noexcept {
  static constexpr auto table = [] {
    std::array<T, 256> remainders{};
    for (size_t i = 0; i < remainders.size(); ++i) {
      remainders[i] = static_cast<T>(i);
      for (int bit = 0; bit < 8; ++bit)
        remainders[i] = (remainders[i] >> 1) ^ (remainders[i] % 2 == 1 ? polynomial : 0);
    }
    return remainders;
  }();
  T crc = 0;
  for (const uint8_t byte : bytes) crc = table[static_cast<uint8_t>(crc ^ byte)] ^ (crc >> 8);
  return crc;
}

int32_t java_string_hash(Text bytes) noexcept {
  uint32_t hash = 0;
  for (const char byte : bytes) hash = (31 * hash) + static_cast<uint32_t>(static_cast<int8_t>(byte));
  return static_cast<int32_t>(hash);
}

int32_t java_long_hash(uint64_t number) noexcept { return static_cast<int32_t>(number ^ (number >> 32)); }
int32_t hive_hash(Text bytes) noexcept { return java_string_hash(bytes) & INT32_MAX; }

Binding bind_java_hash(Call& call) {
  call.expect_count(1);
  const Type type = call.type(0);
  if (type.is_string()) return lift<java_string_hash>("bytes")(call);
  call.expect(0, type.id() >= TypeId::int8 && type.id() <= TypeId::int64, "a string or a signed integer, as Java has");
  if (type.id() == TypeId::int64) return lift<java_long_hash>("number")(call);
  return call.call("toInt32", call.arguments());
}

Binder digest(const EVP_MD* (*method)()) {
  return [method](Call& call) -> Binding {
    call.expect_count(1);
    if (call.type(0).id() == TypeId::ipv6) call.arguments() = {call.call("reinterpretAsFixedString", call.arguments())};
    call.expect(0, call.type(0).is_string(), "a string");
    const auto size = static_cast<size_t>(EVP_MD_get_size(method()));
    const auto run = [method, size, name = call.name()](Arguments arguments, size_t rows) {
      // One context for all rows: looking the algorithm up costs more than a short string does.
      const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
      if (!context || EVP_DigestInit_ex(context.get(), method(), nullptr) != 1) {
        throw Error(ErrorCode::support_is_disabled, "The OpenSSL of this system does not offer {}", name);
      }
      return build_strings(rows, [&, texts = arguments[0].values<Text>()](Buffer<char>& out, size_t row) {
        const bool done = EVP_DigestInit_ex(context.get(), nullptr, nullptr) == 1 &&
                          EVP_DigestUpdate(context.get(), texts[row].data(), texts[row].size()) == 1 &&
                          EVP_DigestFinal_ex(context.get(), reinterpret_cast<uint8_t*>(out.extend(size)), nullptr) == 1;
        STOA_ASSERT(done);
      });
    };
    return Kernel{.type = Type::fixed_string(size), .run = run};
  };
}

void keyed_digest(Buffer<char>& out, Text name, Text message, Text key) {
  const EVP_MD* method = EVP_get_digestbyname(std::string(name).c_str());
  std::array<char, EVP_MAX_MD_SIZE> result{};
  unsigned size = 0;
  if (method == nullptr || key.size() > INT_MAX ||
      HMAC(method, unsigned_bytes(key), static_cast<int>(key.size()), unsigned_bytes(message), message.size(),
           reinterpret_cast<uint8_t*>(result.data()), &size) == nullptr) {
    throw Error(ErrorCode::bad_arguments, "{} is no digest for HMAC, such as 'sha256'", stoa::quoted_text(name));
  }
  out.append(Text(result.data(), size));
}

}  // namespace

void register_digests(FunctionRegistry& registry) {
  const Family family(registry);
  family.add("CRC32", lift<crc_32>("bytes"), "The CRC-32 of a string, as zlib computes it.", "'a'", "3904355907",
             {"crc32"});
  family.add("CRC32IEEE", lift<plain_crc<uint32_t, 0xedb88320>>("bytes"),
             "As CRC32, without the inversions at the start and the end.", "'a'", "984961486", {"crc32ieee"});
  family.add("CRC64", lift<plain_crc<uint64_t, 0xc96c5795d7870f42>>("bytes"),
             "The CRC of a string by the polynomial of ECMA-182.", "'a'", "3219832958944941148", {"crc64"});
  family.add("javaHash", bind_java_hash, "Java's hashCode of bytes or of a signed integer.", "'ab'", "3105");
  family.add("hiveHash", lift<hive_hash>("bytes"), "javaHash of a string, without the sign bit.", "'hello world'",
             "1794106052");
  const auto add_digest = [&](const char* name, const EVP_MD* (*method)(), const char* start) {
    registry.add({.name = name,
                  .doc = fmt::format("The {} digest of a string, as a FixedString.", name),
                  .example = {.sql = fmt::format("left(hex({}('a')), 8)", name), .result = start},
                  .kernel = digest(method)});
  };
  add_digest("MD5", EVP_md5, "0CC175B9");
  add_digest("SHA1", EVP_sha1, "86F7E437");
  add_digest("SHA224", EVP_sha224, "ABD37534");
  add_digest("SHA256", EVP_sha256, "CA978112");
  add_digest("SHA384", EVP_sha384, "54A59B9F");
  add_digest("SHA512", EVP_sha512, "1F40FC92");
  add_digest("SHA512_256", EVP_sha512_256, "455E5188");
  add_digest("RIPEMD160", EVP_ripemd160, "0BDC9D2D");
  registry.add({.name = "HMAC",
                .any_case = true,
                .doc = "`HMAC(digest, message, key)`: the keyed digest of RFC 2104, as bytes.",
                .example = {.sql = "left(hex(HMAC('sha256', 'm', 'k')), 8)", .result = "B60090E3"},
                .kernel = lift<keyed_digest>("digest", "message", "key")});
}

}  // namespace stoa
