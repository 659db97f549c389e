#pragma once

#include <cstdint>
#include <string_view>

// CityHash as of version 1.0.2, which ClickHouse's functions and protocols fix. Later versions give other values.

namespace stoa {

struct CityHash128 {
  uint64_t low = 0;
  uint64_t high = 0;

  friend bool operator==(const CityHash128&, const CityHash128&) = default;
};

[[nodiscard]] uint64_t city_hash_64(std::string_view bytes) noexcept;
[[nodiscard]] CityHash128 city_hash_128(std::string_view bytes) noexcept;

/// Folds two words into one (the algorithm's "Hash128to64"), as cityHash64 does with the hashes of its arguments.
[[nodiscard]] constexpr uint64_t city_hash_combine(uint64_t low, uint64_t high) noexcept {
  constexpr uint64_t multiplier = 0x9ddfea08eb382d69;
  const auto scramble = [](uint64_t word) {
    word *= multiplier;
    return word ^ (word >> 47);
  };
  return scramble(high ^ scramble(low ^ high)) * multiplier;
}

}  // namespace stoa
