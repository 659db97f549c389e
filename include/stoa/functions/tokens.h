#pragma once

#include <cstdint>

namespace stoa {

/// Tokens are made of ASCII letters and digits, and of any bytes that are not ASCII. Stored indexes depend on it.
[[nodiscard]] inline bool is_token_byte(char c) {
  return static_cast<uint8_t>(c) >= 0x80 || static_cast<uint8_t>((c | 0x20) - 'a') < 26 || (c >= '0' && c <= '9');
}

}  // namespace stoa
