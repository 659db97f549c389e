#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "stoa/base/bytes.h"

namespace stoa {

/// SipHash-2-4, by Aumasson and Bernstein.
class SipHash {
 public:
  using Words = std::array<uint64_t, 2>;

  [[nodiscard]] static uint64_t of_64_bits(std::string_view bytes, Words key = {}) {
    const Words halves = of_128_bits(bytes, key);
    return halves[0] ^ halves[1];
  }

  /// ClickHouse's own wide form: the state that the 64-bit hash ends in, folded only once.
  [[nodiscard]] static Words of_128_bits(std::string_view bytes, Words key = {}) {
    return SipHash(bytes, key, 0).squeeze(2, 0xFF);
  }

  /// The wide form of the algorithm's authors.
  [[nodiscard]] static Words of_128_reference_bits(std::string_view bytes, Words key = {}) {
    SipHash state(bytes, key, 0xEE);
    const Words first = state.squeeze(2, 0xEE);
    const Words second = state.squeeze(1, 0xDD);
    return {first[0] ^ first[1], second[0] ^ second[1]};
  }

 private:
  SipHash(std::string_view bytes, Words key, uint64_t mark)
      : v_{0x736f6d6570736575 ^ key[0], 0x646f72616e646f6d ^ key[1] ^ mark, 0x6c7967656e657261 ^ key[0],
           0x7465646279746573 ^ key[1]} {
    uint64_t last = static_cast<uint64_t>(bytes.size()) << 56;
    for (; bytes.size() >= 8; bytes.remove_prefix(8)) absorb(load<uint64_t>(bytes.data()));
    bytes.copy(reinterpret_cast<char*>(&last), bytes.size());
    absorb(last);
  }

  void add_rotate(size_t to, size_t from, int bits) {
    v_[to] += v_[from];
    v_[from] = std::rotl(v_[from], bits) ^ v_[to];
  }

  void rounds(int count) {
    for (; count > 0; --count) {
      add_rotate(0, 1, 13);
      v_[0] = std::rotl(v_[0], 32);
      add_rotate(2, 3, 16);
      add_rotate(0, 3, 21);
      add_rotate(2, 1, 17);
      v_[2] = std::rotl(v_[2], 32);
    }
  }

  void absorb(uint64_t word) {
    v_[3] ^= word;
    rounds(2);
    v_[0] ^= word;
  }

  Words squeeze(size_t index, uint64_t mark) {
    v_[index] ^= mark;
    rounds(4);
    return {v_[0] ^ v_[1], v_[2] ^ v_[3]};
  }

  std::array<uint64_t, 4> v_;
};

}  // namespace stoa
