#include "cluster/crypto.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <boost/algorithm/hex.hpp>

#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

unsigned char* room_in(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

std::string sha256_of(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(unsigned_bytes(bytes), bytes.size(), room_in(digest));
  return digest;
}

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  STOA_ASSERT(HMAC(EVP_sha256(), unsigned_bytes(key), static_cast<int>(key.size()), unsigned_bytes(bytes), bytes.size(),
                   room_in(digest), nullptr) != nullptr);
  return digest;
}

std::string in_hex(std::string_view bytes) { return boost::algorithm::hex_lower(std::string(bytes)); }

std::string random_token() {
  std::string bytes(16, '\0');
  STOA_ASSERT(RAND_bytes(room_in(bytes), static_cast<int>(bytes.size())) == 1);
  return in_hex(bytes);
}

bool are_same_secret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace stoa
