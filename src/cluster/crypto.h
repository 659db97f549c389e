#pragma once

#include <string>
#include <string_view>

namespace stoa {

[[nodiscard]] std::string sha256_of(std::string_view bytes);
[[nodiscard]] std::string hmac_sha256(std::string_view key, std::string_view bytes);
[[nodiscard]] std::string in_hex(std::string_view bytes);

/// 128 bits that nobody can guess, in hex.
[[nodiscard]] std::string random_token();

/// Takes as long wherever they differ.
[[nodiscard]] bool are_same_secret(std::string_view a, std::string_view b);

}  // namespace stoa
