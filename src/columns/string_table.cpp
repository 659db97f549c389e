#include "stoa/columns/string_table.h"

#include <bit>

namespace stoa {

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
