// AES, by OpenSSL.
#include <openssl/evp.h>

#include "functions/family.h"
#include "functions/lift.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

using Text = std::string_view;

const EVP_CIPHER* cipher_named(const std::string& mode) {
  constexpr std::array<Text, 8> chainings = {"ecb", "cbc", "cfb", "cfb8", "cfb128", "ofb", "gcm", "ctr"};
  const bool is_known =
      mode.starts_with("aes-") && mode.size() > 8 && std::ranges::count(chainings, Text(mode).substr(8)) > 0;
  const EVP_CIPHER* cipher =
      is_known ? EVP_get_cipherbyname((mode.ends_with("cfb128") ? mode.substr(0, 11) : mode).c_str()) : nullptr;
  if (cipher == nullptr)
    throw Error(ErrorCode::bad_arguments, "{} is no mode such as 'aes-256-gcm'", stoa::quoted_text(mode));
  return cipher;
}

/// Encrypts or decrypts one value after another.
class Cipher {
 public:
  Cipher(const EVP_CIPHER* cipher, bool encrypts)
      : cipher_(cipher), encrypts_(encrypts), has_tag_(EVP_CIPHER_get_mode(cipher) == EVP_CIPH_GCM_MODE) {
    if (!context_) throw std::bad_alloc();
  }

  /// Appends the result, or returns false for text that is damaged or has another key.
  bool run(Text text, Text key, Text iv, Text extra, Buffer<char>& out) {
    check(text, key, iv, extra);
    if (!encrypts_ && text.empty()) return true;
    const size_t tag_read = has_tag_ && !encrypts_ ? tag_bytes : 0;
    if (text.size() < tag_read || !start(key, iv)) return false;
    int size = 0;
    if (!extra.empty() &&
        EVP_CipherUpdate(context_.get(), nullptr, &size, unsigned_bytes(extra), static_cast<int>(extra.size())) != 1)
      return false;
    const size_t first = out.size();
    auto* bytes = reinterpret_cast<uint8_t*>(out.extend(text.size() + EVP_MAX_BLOCK_LENGTH + tag_bytes));
    int last = 0;
    const size_t body = text.size() - tag_read;
    const bool done =
        EVP_CipherUpdate(context_.get(), bytes, &size, unsigned_bytes(text), static_cast<int>(body)) == 1 &&
        (tag_read == 0 || control(EVP_CTRL_AEAD_SET_TAG, tag_bytes, const_cast<char*>(&text[body]))) &&
        EVP_CipherFinal_ex(context_.get(), bytes + size, &last) == 1 &&
        (!has_tag_ || !encrypts_ || control(EVP_CTRL_AEAD_GET_TAG, tag_bytes, bytes + size + last));
    out.resize(done ? first + size + last + (has_tag_ && encrypts_ ? tag_bytes : 0) : first);
    return done;
  }

 private:
  static constexpr int tag_bytes = 16;

  void check(Text text, Text key, Text iv, Text extra) const {
    constexpr size_t longest = 1 << 30;
    if (std::max({text.size(), iv.size(), extra.size()}) > longest)
      throw Error(ErrorCode::too_large_string_size, "A cipher takes at most {} bytes at once", longest);
    if (std::ssize(key) != EVP_CIPHER_get_key_length(cipher_)) {
      throw Error(ErrorCode::bad_arguments, "The key must have {} bytes, not {}", EVP_CIPHER_get_key_length(cipher_),
                  key.size());
    }
    if (has_tag_ && iv.empty()) throw Error(ErrorCode::bad_arguments, "GCM needs an initialization vector");
    if (!has_tag_ && !iv.empty() && std::ssize(iv) != EVP_CIPHER_get_iv_length(cipher_)) {
      throw Error(ErrorCode::bad_arguments, "The initialization vector must have {} bytes, not {}",
                  EVP_CIPHER_get_iv_length(cipher_), iv.size());
    }
    if (!has_tag_ && !extra.empty()) throw Error(ErrorCode::bad_arguments, "Only GCM takes authenticated data");
  }

  bool control(int command, int size, void* data) {
    return EVP_CIPHER_CTX_ctrl(context_.get(), command, size, data) == 1;
  }

  bool start(Text key, Text iv) {
    constexpr std::array<uint8_t, EVP_MAX_IV_LENGTH> zeros{};
    const int direction = encrypts_ ? 1 : 0;
    // Setting the cipher looks it up, which costs more than a short text does.
    has_cipher_ = has_cipher_ || EVP_CipherInit_ex(context_.get(), cipher_, nullptr, nullptr, nullptr, direction) == 1;
    return has_cipher_ && (!has_tag_ || control(EVP_CTRL_AEAD_SET_IVLEN, static_cast<int>(iv.size()), nullptr)) &&
           EVP_CipherInit_ex(context_.get(), nullptr, nullptr, unsigned_bytes(key),
                             iv.empty() ? zeros.data() : unsigned_bytes(iv), direction) == 1;
  }

  const EVP_CIPHER* cipher_;
  bool encrypts_;
  bool has_tag_;
  bool has_cipher_ = false;
  std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context_{EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free};
};

template <bool encrypts, bool or_null = false>
Binding bind_cipher(Call& call) {
  call.expect_count(3, 5);
  call.arguments().resize(5, make_constant("", TypeId::string));
  for (size_t i = 1; i < call.size(); ++i) call.expect(i, call.type(i).is_string(), "a string");
  const auto run = [method = cipher_named(call.constant_string(0))](Arguments arguments, size_t rows) {
    Cipher cipher(method, encrypts);
    Buffer<uint8_t> failures(rows, 0);
    const Vector results = build_strings(rows, [&](Buffer<char>& out, size_t row) {
      const auto text = [&](size_t index) { return Rows<Text>(arguments[index])[row]; };
      if (cipher.run(text(1), text(2), text(3), text(4), out)) return;
      if (!or_null)
        throw Error(ErrorCode::incorrect_data, "Cannot {}: the text, the key or the initialization vector is wrong",
                    encrypts ? "encrypt" : "decrypt");
      failures[row] = 1;
    });
    return or_null ? results.with_nulls(Vector(std::move(failures))) : results;
  };
  return Kernel{.type = Type(TypeId::string).with_nullable(or_null), .run = run, .can_fail = true};
}

}  // namespace

void register_ciphers(FunctionRegistry& registry) {
  const Family family(registry);
  registry.add({.name = "encrypt",
                .doc = "`encrypt(mode, text, key[, iv[, authenticated]])`: AES with 128, 192 or 256 bits, in the mode "
                       "ecb, cbc, cfb, ofb, ctr or gcm.",
                .example = {.sql = "hex(encrypt('aes-128-ctr', 'hi', '1234567890123456'))", .result = "B0DC"},
                .kernel = bind_cipher<true>});
  family.add("decrypt", bind_cipher<false>, "The opposite of encrypt.",
             "'aes-128-ctr', unhex('B0DC'), '1234567890123456'", "hi");
  family.add("tryDecrypt", bind_cipher<false, true>, "As decrypt, but NULL where that fails on the text.",
             "'aes-128-cbc', 'x', '1234567890123456'", "\\N");
}

}  // namespace stoa
