#include "functions/scalar/murmur.h"

#include <bit>

#include "stoa/base/bytes.h"

namespace stoa {
namespace {

/// Takes a little-endian word off `bytes`; what they lack is zero.
template <typename Word>
Word take_word(std::string_view& bytes) {
  Word word = 0;
  if (bytes.size() >= sizeof(Word)) {
    word = load<Word>(bytes.data());
    bytes.remove_prefix(sizeof(Word));
    return word;
  }
  for (; !bytes.empty(); bytes.remove_suffix(1)) word = (word << 8) | static_cast<uint8_t>(bytes.back());
  return word;
}

/// MurmurHash2 up to its last step.
template <typename Word, Word factor, int shift>
Word absorb(std::string_view bytes, Word hash) {
  while (bytes.size() >= sizeof(Word)) {
    const Word word = take_word<Word>(bytes) * factor;
    const Word mixed = (word ^ (word >> shift)) * factor;
    hash = sizeof(Word) == sizeof(uint32_t) ? (hash * factor) ^ mixed : (hash ^ mixed) * factor;
  }
  return bytes.empty() ? hash : (hash ^ take_word<Word>(bytes)) * factor;
}

}  // namespace

uint64_t murmur2_32(std::string_view bytes, uint32_t seed) {
  constexpr uint32_t factor = 0x5bd1e995;
  uint32_t hash = absorb<uint32_t, factor, 24>(bytes, seed ^ static_cast<uint32_t>(bytes.size()));
  hash = (hash ^ (hash >> 13)) * factor;
  return hash ^ (hash >> 15);
}

uint64_t murmur2_64(std::string_view bytes, uint64_t seed) {
  constexpr uint64_t factor = 0xc6a4a7935bd1e995;
  uint64_t hash = absorb<uint64_t, factor, 47>(bytes, seed ^ (bytes.size() * factor));
  hash = (hash ^ (hash >> 47)) * factor;
  return hash ^ (hash >> 47);
}

uint64_t murmur3_32(std::string_view bytes) {
  const auto size = static_cast<uint32_t>(bytes.size());
  uint32_t hash = 0;
  while (!bytes.empty()) {
    const bool is_whole = bytes.size() >= sizeof(uint32_t);
    hash ^= std::rotl(take_word<uint32_t>(bytes) * 0xcc9e2d51U, 15) * 0x1b873593U;
    if (is_whole) hash = (std::rotl(hash, 13) * 5) + 0xe6546b64;
  }
  hash ^= size;
  hash = (hash ^ (hash >> 16)) * 0x85ebca6b;
  hash = (hash ^ (hash >> 13)) * 0xc2b2ae35;
  return hash ^ (hash >> 16);
}

std::array<uint64_t, 2> murmur3_128(std::string_view bytes) {
  constexpr uint64_t first_factor = 0x87c37b91114253d5;
  constexpr uint64_t second_factor = 0x4cf5ad432745937f;
  const uint64_t size = bytes.size();
  uint64_t low = 0;
  uint64_t high = 0;
  while (!bytes.empty()) {
    const bool is_whole = bytes.size() >= 2 * sizeof(uint64_t);
    low ^= std::rotl(take_word<uint64_t>(bytes) * first_factor, 31) * second_factor;
    if (is_whole) low = ((std::rotl(low, 27) + high) * 5) + 0x52dce729;
    high ^= std::rotl(take_word<uint64_t>(bytes) * second_factor, 33) * first_factor;
    if (is_whole) high = ((std::rotl(high, 31) + low) * 5) + 0x38495ab5;
  }
  high ^= size;
  low = (low ^ size) + high;
  high = murmur_finish(high + low);
  low = murmur_finish(low) + high;
  return {low, low + high};
}

}  // namespace stoa
