#include "execution/group_table.h"

#include <bit>
#include <numeric>

#include "stoa/base/bytes.h"

namespace stoa {
namespace {

/// Keys are hashed, and their slots prefetched, this many at a time.
constexpr size_t probe_step = 256;

/// Slots for each group, at least. Collisions cost more in mispredicted branches than slots do in cache.
constexpr size_t slots_per_group = 4;

/// A table with more slots than this is taken not to fit in the core's own cache.
constexpr size_t cached_slots = 1 << 16;

size_t slot_bits_of(uint64_t hash) { return hash >> 24; }

/// Reads and writes up to three words too many.
void copy_row(const uint64_t* from, size_t words, uint64_t* to) {
  using Four = uint64_t __attribute__((vector_size(32)));
  store(to, load<Four>(from));
#pragma GCC unroll 1
  for (size_t word = 4; word < words; word += 4) {
    asm("");  // Or the loop becomes a call of memcpy.
    store(to + word, load<Four>(from + word));
  }
}

/// A table's arrays, held where the compiler can keep them in registers.
template <size_t Words>
struct Search {
  const uint32_t* slots;
  size_t mask;
  const uint64_t* rows;
  size_t row_words;
  size_t key_words;

  [[nodiscard]] size_t words() const { return Words == 0 ? key_words : Words; }

  /// The slot from `at` on that has `key`, or else the free one where it belongs.
  [[nodiscard]] size_t slot_for(const uint64_t* key, size_t at) const {
    // Whether a key is there is hard to predict, so that is no branch: only a collision is.
    for (;; at = (at + 1) & mask) {
      const uint64_t taken = -static_cast<uint64_t>(slots[at] != 0);
      uint64_t other = difference(key, (slots[at] - 1) & taken) & taken;
      asm("" : "+r"(other));
      if (other == 0) [[likely]]
        break;
    }
    return at;
  }

  /// The group that has `key`, or no_group with `at` moved on to the free slot where it belongs. For those who then
  /// write: stores whose places hang on a lookup hold up the next lookups for longer than a wrong branch does.
  [[nodiscard]] uint32_t find(const uint64_t* key, size_t& at) const {
    for (; slots[at] != 0; at = (at + 1) & mask) {
      if (difference(key, slots[at] - 1) == 0) return slots[at] - 1;
    }
    return no_group;
  }

  [[nodiscard]] uint64_t difference(const uint64_t* key, size_t group) const {
    uint64_t bits = 0;
    for (size_t word = 0; word < words(); ++word) bits |= rows[(group * row_words) + word] ^ key[word];
    return bits;
  }
};

}  // namespace

GroupLayout::GroupLayout(std::span<const size_t> part_widths, std::vector<const AggregateFunction*> functions)
    : parts_(part_widths.size()), functions_(std::move(functions)) {
  // Widest first, so that no part spans two words.
  size_t bytes = 0;
  for (const size_t width : {8, 4, 2, 1}) {
    for (size_t i = 0; i < part_widths.size(); ++i) {
      if (part_widths[i] == width) parts_[i] = {.width = width, .byte = std::exchange(bytes, bytes + width)};
    }
  }
  row_words_ = key_words_ = std::max<size_t>(1, (bytes + 7) / 8);
  for (const AggregateFunction* function : functions_) {
    state_words_.push_back(std::exchange(row_words_, row_words_ + (function->state_size() / 8)));
  }
}

Buffer<uint64_t> GroupLayout::pack(std::span<const Vector> parts, size_t rows) const {
  Buffer<uint64_t> keys(rows * key_words_, 0);
  for (size_t i = 0; i < parts.size(); ++i) {
    const Vector flat = parts[i].slice(0, rows).flatten();
    visit_width(parts_[i].width, [&]<typename T>() {
      with_key_words([&]<size_t Words>() {
        const size_t words = Words == 0 ? key_words_ : Words;
        const size_t shift = parts_[i].byte % 8 * 8;
        const T* __restrict from = flat.values<T>().data();
        uint64_t* __restrict to = keys.data() + (parts_[i].byte / 8);
        for (size_t row = 0, end = rows; row < end; ++row) to[row * words] |= static_cast<uint64_t>(from[row]) << shift;
      });
    });
  }
  return keys;
}

KeyParts GroupLayout::unpack(const uint64_t* rows, size_t count) const {
  KeyParts parts;
  for (const Place& place : parts_) {
    visit_width(place.width, [&]<typename T>() {
      Buffer<T> values(count);
      const char* from = reinterpret_cast<const char*>(rows) + place.byte;
      const size_t stride = row_words_ * sizeof(uint64_t);
      for (T& value : values) value = load<T>(std::exchange(from, from + stride));
      parts.emplace_back(std::move(values));
    });
  }
  return parts;
}

void GroupRows::destroy(size_t first, size_t count) {
  for (size_t i = 0; count > 0 && i < layout_->functions().size(); ++i) {
    layout_->functions()[i]->destroy(states(i, first), count);
  }
}

void GroupRows::clear() {
  destroy(0, size_);
  size_ = 0;
  words_.clear();
}

GroupRows GroupRows::reordered(std::span<const uint32_t> order) {
  const size_t words = layout_->row_words();
  GroupRows result(*layout_);
  uint64_t* to = result.extend(size_);
  const uint64_t* const rows = words_.data();
  for (const uint32_t row : order) copy_row(rows + (row * words), words, std::exchange(to, to + words));
  result.end_at(size_);
  end_at(0);
  return result;
}

void GroupTable::reserve(size_t groups) {
  rows_.reserve(groups + probe_step + 1);
  reserve_slots(groups + probe_step);
}

void GroupTable::reserve_slots(size_t groups) {
  if (groups * slots_per_group <= slots_.size()) return;
  if (groups >= UINT32_MAX / 8) throw Error(ErrorCode::too_many_rows, "Too many groups in one table: {}", groups);
  slots_ = Buffer<uint32_t>(std::bit_ceil(groups * slots_per_group), 0);
  const size_t mask = slots_.size() - 1;
  std::array<uint32_t, probe_step> starts;
  for (uint32_t group = 0; group < size();) {
    const std::span<uint32_t> step(starts.data(), std::min(probe_step, size() - group));
    layout_.with_key_words(
        [&]<size_t Words>() { start_probes<Words>(rows_.row(group), layout_.row_words(), step, false); });
    for (size_t at : step) {
      while (slots_[at] != 0) at = (at + 1) & mask;
      slots_[at] = ++group;
    }
  }
}

template <size_t Words>
void GroupTable::start_probes(const uint64_t* keys, size_t stride, std::span<uint32_t> starts, bool with_rows) const {
  const size_t words = Words == 0 ? layout_.key_words() : Words;
  const size_t row_words = layout_.row_words();
  const size_t mask = slots_.size() - 1;
  const uint32_t* const slots = slots_.data();
  for (uint32_t& start : starts) {
    start = slot_bits_of(GroupLayout::hash(std::exchange(keys, keys + stride), words)) & mask;
    __builtin_prefetch(slots + start);
  }
  if (slots_.size() <= cached_slots || !with_rows) return;
  for (const uint32_t start : starts) __builtin_prefetch(rows_.data() + (slots[start] * row_words) - row_words);
}

template <size_t Words>
void GroupTable::probe(const uint64_t* keys, size_t stride, std::span<uint32_t> groups) {
  const Search<Words> search{slots_.data(), slots_.size() - 1, rows_.data(), layout_.row_words(), layout_.key_words()};
  uint32_t* const slots = slots_.data();
  uint64_t* const rows = rows_.row(0);
  start_probes<Words>(keys, stride, groups, true);
  auto size = static_cast<uint32_t>(rows_.size());
  for (uint32_t& group : groups) {
    size_t at = group;
    if ((group = search.find(keys, at)) == no_group) {
      for (size_t word = 0; word < search.words(); ++word) rows[(size * search.row_words) + word] = keys[word];
      group = size;
      slots[at] = ++size;
    }
    keys += stride;
  }
  rows_.grow_to(size);
}

void GroupTable::find(const uint64_t* keys, std::span<uint32_t> groups) const {
  if (size() == 0) {
    std::ranges::fill(groups, no_group);
    return;
  }
  layout_.with_key_words([&]<size_t Words>() {
    const Search<Words> search{slots_.data(), slots_.size() - 1, rows_.data(), layout_.row_words(),
                               layout_.key_words()};
    const uint64_t* key = keys;
    for (size_t begin = 0; begin < groups.size(); begin += probe_step) {
      const std::span<uint32_t> step = groups.subspan(begin, std::min(probe_step, groups.size() - begin));
      start_probes<Words>(key, search.words(), step, true);
      for (uint32_t& group : step) {
        group = search.slots[search.slot_for(std::exchange(key, key + search.words()), group)] - 1;
      }
    }
  });
}

void GroupTable::find_or_add(const uint64_t* keys, size_t stride, std::span<uint32_t> groups) {
  for (size_t begin = 0; begin < groups.size(); begin += probe_step) {
    const std::span<uint32_t> step = groups.subspan(begin, std::min(probe_step, groups.size() - begin));
    reserve_slots(size() + step.size());
    rows_.prepare(step.size());
    layout_.with_key_words([&]<size_t Words>() { probe<Words>(keys + (begin * stride), stride, step); });
  }
}

void GroupTable::add_unchecked(const uint64_t* keys, std::span<uint32_t> groups) {
  rows_.prepare(groups.size());
  layout_.with_key_words([&]<size_t Words>() {
    const size_t words = Words == 0 ? layout_.key_words() : Words;
    const size_t row_words = layout_.row_words();
    uint64_t* row = rows_.row(size());
    for (const uint64_t* key = keys; key < keys + (groups.size() * words); key += words, row += row_words) {
      std::memcpy(row, key, words * sizeof(uint64_t));
    }
  });
  std::iota(groups.begin(), groups.end(), static_cast<uint32_t>(size()));
  rows_.grow_to(size() + groups.size());
}

template <size_t Words>
void GroupTable::absorb_step(const uint64_t* rows, size_t count) {
  const size_t words = layout_.row_words();
  const Search<Words> search{slots_.data(), slots_.size() - 1, rows_.data(), words, layout_.key_words()};
  std::array<uint32_t, probe_step> starts;
  start_probes<Words>(rows, words, {starts.data(), count}, repeats_.size() > 0);
  uint32_t* const slots = slots_.data();
  uint64_t* next_new = rows_.extend(count);
  uint64_t* next_repeat = repeats_.extend(count);
  uint32_t* const groups = repeat_groups_.data();
  auto size = static_cast<uint32_t>(rows_.size());
  size_t repeats = repeats_.size();
  for (size_t i = 0; i < count; ++i, rows += words) {
    size_t at = starts[i];
    if (const uint32_t group = search.find(rows, at); group == no_group) {
      copy_row(rows, words, std::exchange(next_new, next_new + words));
      slots[at] = ++size;
    } else {
      copy_row(rows, words, std::exchange(next_repeat, next_repeat + words));
      groups[repeats++] = group;
    }
  }
  rows_.end_at(size);
  repeats_.end_at(repeats);
}

void GroupTable::absorb(const uint64_t* rows, size_t count) {
  if (repeats_.size() >= probe_step) merge_repeats();
  reserve_slots(size() + count);
  rows_.reserve(size() + count);
  repeats_.reserve(repeats_.size() + count);
  repeat_groups_.resize(repeats_.size() + count);
  layout_.with_key_words([&]<size_t Words>() {
    for (size_t begin = 0; begin < count; begin += probe_step) {
      absorb_step<Words>(rows + (begin * layout_.row_words()), std::min(probe_step, count - begin));
    }
  });
}

void GroupTable::merge_repeats() {
  for (size_t i = 0; repeats_.size() > 0 && i < layout_.functions().size(); ++i) {
    layout_.functions()[i]->merge(rows_.states(i), {repeat_groups_.data(), repeats_.size()}, repeats_.states(i));
  }
  repeats_.clear();
}

}  // namespace stoa
