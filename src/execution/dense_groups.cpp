#include "execution/dense_groups.h"

#include "stoa/columns/order_key.h"

namespace stoa {

DenseGroups::DenseGroups(const GroupLayout& layout, size_t most_keys, size_t likely_keys)
    : layout_(layout), rows_(layout), most_keys_(most_keys) {
  rows_.reserve(likely_keys);
}

bool DenseGroups::has_all(size_t begin, size_t end) {
  for (size_t key = begin; key < end; ++key) {
    if (*rows_.row(key) == 0) return false;
  }
  return true;
}

bool DenseGroups::find_or_add(const Vector& keys, std::span<uint32_t> groups) {
  const Vector flat = keys.slice(0, groups.size()).flatten();
  const auto [min, max] = visit_width(byte_width(flat.physical()), [&]<typename T>() {
    const T* values = flat.values<T>().data();
    std::transform(values, values + groups.size(), groups.begin(), [](T key) { return static_cast<uint32_t>(key); });
    const Extremes<T> found = extremes_of(values, groups.size());
    return Extremes<size_t>{static_cast<size_t>(found.min), static_cast<size_t>(found.max)};
  });
  if (max >= most_keys_) return false;
  if (max >= end()) {
    rows_.prepare(max + 1 - end());
    rows_.grow_to(max + 1);
  }
  lowest_ = std::min(lowest_, min);
  if (max - min < groups.size() / 4 && has_all(min, max + 1)) return true;

  constexpr size_t prefetch_distance = 32;
  constexpr size_t cached_words = 1 << 16;
  const size_t words = layout_.row_words();
  uint64_t* const rows = rows_.row(0);
  size_t i = 0;
  for (; (max - min) * words > cached_words && i + prefetch_distance < groups.size(); ++i) {
    __builtin_prefetch(rows + (groups[i + prefetch_distance] * words), 1);
    rows[groups[i] * words] = 1;
  }
#pragma GCC unroll 4
  for (const uint32_t group : groups.subspan(i)) rows[group * words] = 1;
  return true;
}

void DenseGroups::merge(DenseGroups& later, size_t begin, size_t end) {
  begin = std::max(begin, later.begin());
  end = std::min(end, later.end());
  if (begin >= end) return;
  Buffer<uint32_t> groups(later.gather(begin, end));
  const size_t words = layout_.row_words();
  const uint64_t* key = later.rows_.row(begin);
  for (uint32_t& group : groups) {
    group = static_cast<uint32_t>(*std::exchange(key, key + words));
    *rows_.row(group) = 1;
  }
  for (size_t i = 0; i < layout_.functions().size(); ++i) {
    layout_.functions()[i]->merge(rows_.states(i), groups, later.rows_.states(i, begin));
  }
}

size_t DenseGroups::gather(size_t begin, size_t end) {
  const size_t words = layout_.row_words();
  const uint64_t* from = rows_.row(begin);
  uint64_t* to = rows_.row(begin);
  size_t count = 0;
  for (size_t key = begin; key < end; ++key, from += words) {
    const uint64_t has_come = from[0];
    to[0] = key;
    // Rows are a few words long, for which a vector loop only adds its set-up.
#pragma GCC novector
    for (size_t word = 1; word < words; ++word) to[word] = from[word];
    to += has_come * words;
    count += has_come;
  }
  std::fill(to, rows_.row(end), 0);
  return count;
}

}  // namespace stoa
