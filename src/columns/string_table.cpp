#include "stoa/columns/string_table.h"

#include <bit>

namespace stoa {

void StringPages::add_page(size_t least_bytes) {
  constexpr size_t largest_page = 1 << 20;
  const size_t bytes = pages_.empty() ? 256 : std::min(2 * pages_.back().capacity(), largest_page);
  Buffer<char> page;
  page.reserve(std::max(bytes, least_bytes));
  pages_.push_back(std::move(page));
}

void StringTable::prefetch(std::span<const uint64_t> hashes) const {
  constexpr size_t cached_strings = 1 << 12;
  if (size() <= cached_strings) return;
  // A lookup goes from a slot to a view to its bytes. Where it will find nothing, the first string stands in.
  const auto likely_string = [&](uint64_t hash) {
    const uint64_t slot = slots_[first_slot(hash)];
    const auto is_likely = static_cast<uint32_t>((slot ^ hash) >> 32 == 0) & static_cast<uint32_t>(slot != 0);
    return &strings_[(static_cast<uint32_t>(slot) - 1) & -is_likely];
  };
  for (const uint64_t hash : hashes) __builtin_prefetch(&slots_[first_slot(hash)]);
  for (const uint64_t hash : hashes) __builtin_prefetch(likely_string(hash));
  for (const uint64_t hash : hashes) {
    __builtin_prefetch(likely_string(hash)->begin());
    __builtin_prefetch(likely_string(hash)->end());
  }
}

void StringTable::reserve(size_t more) {
  const size_t needed = 2 * (size() + more);
  if (needed <= slots_.size()) return;
  if (needed > UINT32_MAX) throw Error(ErrorCode::too_many_rows, "Too many distinct strings: {}", size() + more);
  const Buffer<uint64_t> old = std::exchange(slots_, Buffer<uint64_t>(std::bit_ceil(needed), 0));
  for (const uint64_t slot : old) {
    if (slot == 0) continue;
    size_t at = first_slot(slot);
    while (slots_[at] != 0) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = slot;
  }
}

}  // namespace stoa
