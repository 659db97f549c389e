#include "functions/scalar/farm_hash.h"

#include <array>
#include <bit>
#include <utility>

#include "stoa/base/bytes.h"

namespace stoa {
namespace {

constexpr uint64_t k0 = 0xc3a5c85c97cb3127;
constexpr uint64_t k1 = 0xb492b66fbe98f273;
constexpr uint64_t k2 = 0x9ae16a3b2f90404f;
constexpr size_t block_bytes = 64;

using Pair = std::array<uint64_t, 2>;

uint64_t word(const char* at) { return load<uint64_t>(at); }
uint64_t scramble(uint64_t x) { return x ^ (x >> 47); }

uint64_t fold(uint64_t u, uint64_t v, uint64_t factor) {
  return scramble((v ^ scramble((u ^ v) * factor)) * factor) * factor;
}

uint64_t up_to_16_bytes(std::string_view bytes, uint64_t factor) {
  const size_t size = bytes.size();
  if (size >= 8) {
    const uint64_t a = word(bytes.begin()) + k2;
    const uint64_t b = word(bytes.end() - 8);
    return fold((std::rotr(b, 37) * factor) + a, (std::rotr(a, 25) + b) * factor, factor);
  }
  if (size >= 4)
    return fold(size + (uint64_t{load<uint32_t>(bytes.begin())} << 3), load<uint32_t>(bytes.end() - 4), factor);
  if (size == 0) return k2;
  const auto byte = [&](size_t at) -> uint64_t { return static_cast<uint8_t>(bytes[at]); };
  return scramble(((byte(0) + (byte(size / 2) << 8)) * k2) ^ ((size + (byte(size - 1) << 2)) * k0)) * k2;
}

uint64_t up_to_64_bytes(std::string_view bytes, uint64_t factor) {
  const bool is_short = bytes.size() <= 32;
  const uint64_t a = word(bytes.begin()) * (is_short ? k1 : k2);
  const uint64_t b = word(bytes.begin() + 8);
  const uint64_t c = word(bytes.end() - 8) * factor;
  const uint64_t y = std::rotr(a + b, 43) + std::rotr(c, 30) + (word(bytes.end() - 16) * k2);
  const uint64_t z = fold(y, a + std::rotr(b + k2, 18) + c, factor);
  if (is_short) return z;
  const uint64_t e = word(bytes.begin() + 16) * factor;
  const uint64_t f = word(bytes.begin() + 24);
  const uint64_t g = (y + word(bytes.end() - 32)) * factor;
  const uint64_t h = (z + word(bytes.end() - 24)) * factor;
  return fold(std::rotr(e + f, 43) + std::rotr(g, 30) + h, e + std::rotr(f + a, 18) + g, factor);
}

Pair half_block(const char* at, uint64_t a, uint64_t b) {
  a += word(at);
  const uint64_t sum = a + word(at + 8) + word(at + 16);
  return {sum + word(at + 24), std::rotr(b + a + word(at + 24), 21) + std::rotr(sum, 44) + a};
}

struct State {
  uint64_t x;
  uint64_t y;
  uint64_t z;
  Pair v{};
  Pair w{};

  void absorb(const char* block, uint64_t factor, uint64_t weight) {
    x = (std::rotr(x + y + v[0] + word(block + 8), 37) * factor) ^ (w[1] * weight);
    y = (std::rotr(y + v[1] + word(block + 48), 42) * factor) + (v[0] * weight) + word(block + 40);
    z = std::rotr(z + w[0], 33) * factor;
    v = half_block(block, v[1] * factor, x + w[0]);
    w = half_block(block + 32, z + w[1], y + word(block + 16));
    std::swap(x, z);
  }
};

}  // namespace

uint64_t farm_fingerprint(std::string_view bytes) {
  if (bytes.size() <= block_bytes)
    return (bytes.size() <= 16 ? up_to_16_bytes : up_to_64_bytes)(bytes, k2 + (2 * bytes.size()));
  constexpr uint64_t seed = 81;
  constexpr uint64_t y = (seed * k1) + 113;
  State s{.x = (seed * k2) + word(bytes.begin()), .y = y, .z = scramble((y * k2) + 113) * k2};
  for (size_t at = 0; at + block_bytes < bytes.size(); at += block_bytes) s.absorb(&bytes[at], k1, 1);
  const uint64_t factor = k1 + ((s.z & 0xff) << 1);
  s.w[0] += (bytes.size() - 1) % block_bytes;
  s.v[0] += s.w[0];
  s.w[0] += s.v[0];
  s.absorb(bytes.end() - block_bytes, factor, 9);
  return fold(fold(s.v[0], s.w[0], factor) + (scramble(s.y) * k0) + s.z, fold(s.v[1], s.w[1], factor) + s.x, factor);
}

}  // namespace stoa
