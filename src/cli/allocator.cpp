// How the program gets its memory. Sanitizers bring their own allocator, and keep it.
#ifndef STOA_SANITIZED

#include <jemalloc/jemalloc.h>

#include <algorithm>
#include <array>
#include <new>

#include "stoa/base/memory.h"
#include "stoa/base/server_memory.h"

// Fresh small pages are the main cost of a large query, so memory comes in huge pages, and what is freed is kept for
// a few seconds, whatever its size. Threads cache blocks as large as the vectors of a batch.
const char* malloc_conf =
    "thp:always,oversize_threshold:0,dirty_decay_ms:20000,muzzy_decay_ms:0,background_thread:true,"
    "max_background_threads:1,tcache_max:262144,lg_extent_max_active_fit:12";

namespace {

/// As malloc_usable_size() of a block of `size` bytes, but quicker.
int64_t usable_size(size_t size) {
  static const auto of_small_blocks = [] {
    std::array<uint16_t, 513> sizes{};
    for (size_t words = 0; words < sizes.size(); ++words) sizes[words] = nallocx(std::max<size_t>(8 * words, 1), 0);
    return sizes;
  }();
  const size_t words = (size + 7) / 8;
  return words < of_small_blocks.size() ? of_small_blocks[words] : static_cast<int64_t>(nallocx(size, 0));
}

[[gnu::constructor]] void offer_free_pages() {
  static_assert(MALLCTL_ARENAS_ALL == 4096);
  stoa::set_memory_releaser([] { mallctl("arena.4096.purge", nullptr, nullptr, nullptr, 0); });
}

}  // namespace

// Containers and strings count against the query too. Its limit is checked between batches, as these are called where
// no error can be handled.

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  void* memory = malloc(size);
  if (memory != nullptr) stoa::count_memory(usable_size(size));
  return memory;
}

void* operator new(size_t size) {
  void* memory = operator new(size, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void* operator new[](size_t size) { return operator new(size); }
void* operator new[](size_t size, const std::nothrow_t& tag) noexcept { return operator new(size, tag); }

void operator delete(void* memory) noexcept {
  if (memory != nullptr) stoa::count_memory(-static_cast<int64_t>(malloc_usable_size(memory)));
  free(memory);
}

void operator delete(void* memory, size_t size) noexcept {
  if (memory == nullptr) return;
  stoa::count_memory(-usable_size(size));
  sdallocx(memory, std::max<size_t>(size, 1), 0);
}

void operator delete[](void* memory) noexcept { operator delete(memory); }
void operator delete[](void* memory, size_t /*size*/) noexcept { operator delete(memory); }

#endif
