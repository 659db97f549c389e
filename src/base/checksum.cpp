#include "stoa/base/checksum.h"

// Compiled here, it uses our instruction set; the shared library is built for SSE2.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace stoa {

uint64_t checksum(std::string_view bytes, uint64_t seed) noexcept {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace stoa
