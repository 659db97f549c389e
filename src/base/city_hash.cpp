#include "stoa/base/city_hash.h"

#include <bit>

#include "stoa/base/bytes.h"

namespace stoa {
namespace {

using std::rotr;

constexpr uint64_t prime0 = 0xc3a5c85c97cb3127;
constexpr uint64_t prime1 = 0xb492b66fbe98f273;
constexpr uint64_t prime2 = 0x9ae16a3b2f90404f;
constexpr uint64_t prime3 = 0xc949d7c7509e6557;

constexpr size_t block_bytes = 64;

uint64_t word(const char* at) { return load<uint64_t>(at); }
uint64_t fold(uint64_t value) { return value ^ (value >> 47); }

/// Stirs 32 bytes into a pair of words.
CityHash128 absorb_32(const char* at, uint64_t low, uint64_t high) {
  const uint64_t first = low + word(at);
  const uint64_t sum = first + word(at + 8) + word(at + 16);
  const uint64_t last = word(at + 24);
  return {.low = sum + last, .high = rotr(high + first + last, 21) + rotr(sum, 44) + first};
}

/// What both hashes carry from one 64-byte block of a long input to the next.
struct BlockState {
  uint64_t x = 0;
  uint64_t y = 0;
  uint64_t z = 0;
  CityHash128 front;
  CityHash128 back;

  void absorb(const char* block) {
    const uint64_t next_z = (rotr(x + y + front.low + word(block + 16), 37) * prime1) ^ back.high;
    y = (rotr(y + front.high + word(block + 48), 42) * prime1) ^ front.low;
    x = rotr(z ^ back.low, 33);
    z = next_z;
    front = absorb_32(block, front.high * prime1, z + back.low);
    back = absorb_32(block + 32, x + back.high, y);
  }
};

uint64_t hash_up_to_16(const char* begin, size_t size) {
  if (size > 8) {
    const uint64_t last = word(begin + size - 8);
    return city_hash_combine(word(begin), rotr(last + size, static_cast<int>(size))) ^ last;
  }
  if (size >= 4) {
    return city_hash_combine(size + (uint64_t{load<uint32_t>(begin)} << 3), load<uint32_t>(begin + size - 4));
  }
  if (size == 0) return prime2;
  const auto byte = [&](size_t index) { return uint64_t{load<uint8_t>(begin + index)}; };
  return fold(((byte(0) + (byte(size / 2) << 8)) * prime2) ^ ((size + (byte(size - 1) << 2)) * prime3)) * prime2;
}

uint64_t hash_up_to_32(const char* begin, size_t size) {
  const uint64_t first = word(begin) * prime1;
  const uint64_t second = word(begin + 8);
  const uint64_t last = word(begin + size - 8) * prime2;
  return city_hash_combine(rotr(first - second, 43) + rotr(last, 30) + (word(begin + size - 16) * prime0),
                           first + rotr(second ^ prime3, 20) - last + size);
}

uint64_t hash_up_to_64(const char* begin, size_t size) {
  const auto half = [](uint64_t start, const char* at) {
    const uint64_t middle = start + word(at + 8);
    const uint64_t sum = middle + word(at + 16);
    const uint64_t last = word(at + 24);
    return CityHash128{.low = sum + last,
                       .high = rotr(start + last, 52) + rotr(sum, 31) + rotr(start, 37) + rotr(middle, 7)};
  };
  const char* end = begin + size;
  const CityHash128 front = half(word(begin) + ((size + word(end - 16)) * prime0), begin);
  const CityHash128 back = half(word(begin + 16) + word(end - 32), end - 32);
  const uint64_t mixed = fold(((front.low + back.high) * prime2) + ((back.low + front.high) * prime0));
  return fold((mixed * prime0) + front.high) * prime2;
}

uint64_t hash_long(const char* begin, size_t size) {
  const char* end = begin + size;
  const uint64_t seed = word(end - 16) ^ prime1;
  BlockState state{.front = absorb_32(end - 64, size, seed), .back = absorb_32(end - 32, size * prime1, prime0)};
  state.z = (word(end - 56) ^ prime0) + (fold(state.front.high) * prime1);
  state.x = rotr(state.z + word(begin), 39) * prime1;
  state.y = rotr(seed, 33) * prime1;
  for (size_t done = 0; done + block_bytes < size; done += block_bytes) state.absorb(begin + done);
  return city_hash_combine(city_hash_combine(state.front.low, state.back.low) + (fold(state.y) * prime1) + state.z,
                           city_hash_combine(state.front.high, state.back.high) + state.x);
}

/// Absorbs every other word of a short input.
struct Lane {
  uint64_t current;
  uint64_t total;

  void absorb(uint64_t input) {
    current = (current ^ (fold(input * prime1) * prime1)) * prime1;
    total ^= current;
  }
};

CityHash128 wide_hash_short(const char* begin, size_t size, CityHash128 seed) {
  Lane even{.current = seed.low, .total = seed.high};
  Lane odd{};
  if (size <= 16) {
    even.current = fold(seed.low * prime1) * prime1;
    odd.current = (seed.high * prime1) + hash_up_to_16(begin, size);
    odd.total = fold(even.current + (size >= 8 ? word(begin) : odd.current));
  } else {
    odd.current = city_hash_combine(word(begin + size - 8) + prime1, seed.low);
    odd.total = city_hash_combine(seed.high + size, odd.current + word(begin + size - 16));
    even.current += odd.total;
    for (size_t done = 0; done + 16 < size; done += 16) {
      even.absorb(word(begin + done));
      odd.absorb(word(begin + done + 8));
    }
  }
  const uint64_t currents = city_hash_combine(even.current, odd.current);
  const uint64_t totals = city_hash_combine(odd.total, even.total);
  return {.low = currents ^ totals, .high = city_hash_combine(totals, currents)};
}

CityHash128 wide_hash_long(const char* begin, size_t size, CityHash128 seed) {
  BlockState state{.x = seed.low, .y = seed.high, .z = size * prime1};
  auto& [x, y, z, front, back] = state;
  front.low = (rotr(y ^ prime1, 49) * prime1) + word(begin);
  front.high = (rotr(front.low, 42) * prime1) + word(begin + 8);
  back = {.low = (rotr(y + z, 35) * prime1) + x, .high = rotr(x + word(begin + 88), 53) * prime1};

  const size_t tail_bytes = size % (2 * block_bytes);
  for (size_t done = 0; done < size - tail_bytes; done += block_bytes) state.absorb(begin + done);
  y += (rotr(back.low, 37) * prime0) + z;
  x += rotr(front.low + z, 49) * prime0;

  // The tail is read backwards, and its last step may overlap the blocks.
  for (size_t done = 0; done < tail_bytes; done += 32) {
    const char* at = begin + size - done - 32;
    y = (rotr(y - x, 42) * prime0) + front.high;
    back.low += word(at + 16);
    x = (rotr(x, 49) * prime0) + back.low;
    back.low += front.low;
    front = absorb_32(at, front.low, front.high);
  }
  x = city_hash_combine(x, front.low);
  y = city_hash_combine(y, back.low);
  return {.low = city_hash_combine(x + front.high, back.high) + y,
          .high = city_hash_combine(x + back.high, y + front.high)};
}

}  // namespace

uint64_t city_hash_64(std::string_view bytes) noexcept {
  if (bytes.size() <= 16) return hash_up_to_16(bytes.data(), bytes.size());
  if (bytes.size() <= 32) return hash_up_to_32(bytes.data(), bytes.size());
  if (bytes.size() <= 64) return hash_up_to_64(bytes.data(), bytes.size());
  return hash_long(bytes.data(), bytes.size());
}

CityHash128 city_hash_128(std::string_view bytes) noexcept {
  const char* begin = bytes.data();
  const size_t size = bytes.size();
  if (size < 8) return wide_hash_short(begin, size, {.low = prime0, .high = prime1});
  if (size < 16) {
    return wide_hash_short(begin, 0, {.low = word(begin) ^ (size * prime0), .high = word(begin + size - 8) ^ prime1});
  }
  const CityHash128 seed{.low = word(begin) ^ prime3, .high = word(begin + 8)};
  const size_t rest = size - 16;
  return rest < 2 * block_bytes ? wide_hash_short(begin + 16, rest, seed) : wide_hash_long(begin + 16, rest, seed);
}

}  // namespace stoa
