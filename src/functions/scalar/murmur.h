#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// Austin Appleby's MurmurHash functions.
namespace stoa {

[[nodiscard]] uint64_t murmur2_32(std::string_view bytes, uint32_t seed);
[[nodiscard]] uint64_t murmur2_64(std::string_view bytes, uint64_t seed);
[[nodiscard]] uint64_t murmur3_32(std::string_view bytes);

[[nodiscard]] std::array<uint64_t, 2> murmur3_128(std::string_view bytes);

/// MurmurHash3's last step, in which each bit comes to depend on all.
[[nodiscard]] inline uint64_t murmur_finish(uint64_t x) {
  for (const uint64_t factor : {0xff51afd7ed558ccd, 0xc4ceb9fe1a85ec53}) x = (x ^ (x >> 33)) * factor;
  return x ^ (x >> 33);
}

}  // namespace stoa
