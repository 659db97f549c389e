#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "functions/aggregate/stored.h"
#include "stoa/base/buffer.h"
#include "stoa/columns/hash.h"
#include "stoa/columns/order_key.h"

// Collections of unsigned integers that can tell which is at a given rank.
namespace stoa {

/// The key that sorting would put at `rank`. Each round counts keys by their leading bits and keeps one bucket.
template <typename Key>
[[nodiscard]] Key select_key(std::span<const Key> keys, size_t rank) {
  constexpr size_t buckets = 1024;
  constexpr size_t few = 64;
  Buffer<Key> kept;
  while (keys.size() > few) {
    const auto [low, high] = extremes_of(keys.data(), keys.size());
    if (low == high) return low;
    unsigned shift = 0;
    while ((high - low) >> shift >= buckets) ++shift;
    std::array<size_t, buckets> counts{};
    for (const Key key : keys) ++counts[static_cast<size_t>((key - low) >> shift)];
    size_t bucket = 0;
    for (; rank >= counts[bucket]; ++bucket) rank -= counts[bucket];
    if (shift == 0) return low + bucket;

    Buffer<Key> next(counts[bucket] + 1);
    Key* out = next.data();
    for (const Key key : keys) {
      *out = key;
      out += (key - low) >> shift == bucket ? 1 : 0;
    }
    kept = std::move(next);
    keys = {kept.data(), counts[bucket]};
  }
  std::array<Key, few> rest{};
  const auto end = std::ranges::copy(keys, rest.begin()).out;
  std::nth_element(rest.begin(), rest.begin() + rank, end);
  return rest[rank];
}

/// All keys, each counted as often as its weight says.
template <typename Key>
class WeightedBag {
 public:
  struct Entry {
    Key key;
    uint64_t weight;
  };

  void add(Key key, uint64_t weight) {
    size_ += weight;
    if (!places_.empty()) {
      uint32_t& place = place_of(key);
      if (place < entries_.size() && entries_[place].key == key) {
        entries_[place].weight += weight;
        return;
      }
      place = static_cast<uint32_t>(entries_.size());
    }
    entries_.push_back({.key = key, .weight = weight});
    if (entries_.size() > (2 * sorted_) + 1024) sort_and_index();
  }

  void merge(const WeightedBag& later) {
    for (const Entry& entry : later.entries_) add(entry.key, entry.weight);
  }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return entries_.empty(); }

  [[nodiscard]] Key at_rank(size_t rank) {
    if (sorted_ < entries_.size()) sort();
    const Entry* entry = entries_.begin();
    for (; entry != &entries_.back() && rank >= entry->weight; ++entry) rank -= entry->weight;
    return entry->key;
  }

  [[nodiscard]] WeightedBag& weighted() { return *this; }

  /// One for each key, rising.
  [[nodiscard]] std::span<const Entry> entries() {
    if (sorted_ < entries_.size()) sort();
    return entries_;
  }

  /// If there are many keys, lets the middle one of some neighbours stand for them all: fewer towards both ends, where
  /// ranks matter most, as in a t-digest.
  void thin() {
    constexpr size_t most_exact = 2048;
    constexpr double widest_share = 1.0 / 256;
    if (entries().size() <= most_exact) return;
    const auto total = static_cast<double>(size_);
    double before = 0;
    sorted_ = 0;
    for (size_t begin = 0, end = 0; begin < entries_.size(); begin = end) {
      uint64_t weight = entries_[end++].weight;
      const auto fits = [&](uint64_t more) {
        const auto joint = static_cast<double>(weight + more);
        return joint <= 4 * widest_share * before * (total - before - joint) / total;
      };
      while (end < entries_.size() && fits(entries_[end].weight)) weight += entries_[end++].weight;
      size_t middle = begin;
      for (uint64_t rank = weight / 2; middle + 1 < end && rank >= entries_[middle].weight;)
        rank -= entries_[middle++].weight;
      entries_[sorted_++] = {.key = entries_[middle].key, .weight = weight};
      before += static_cast<double>(weight);
    }
    entries_.resize(sorted_);
  }

  /// Each key as its distance from the one before, and its weight.
  void write(ByteWriter& out) {
    out.put_varint(entries().size());
    for (Key before = 0; const Entry& entry : entries_) {
      const Key step = entry.key - std::exchange(before, entry.key);
      out.put_varint(static_cast<uint64_t>(step));
      if constexpr (sizeof(Key) > sizeof(uint64_t)) out.put_varint(static_cast<uint64_t>(step >> 64));
      out.put_varint(entry.weight);
    }
  }

  /// Calls `take(key, weight)` for what write() wrote.
  template <typename Take>
  static void read_entries(ByteReader& in, const Take& take) {
    size_t left = read_count(in);
    expect_in_state(left > 0, "it has no values");
    for (Key key = 0; left > 0; --left) {
      key += static_cast<Key>(in.get_varint());
      if constexpr (sizeof(Key) > sizeof(uint64_t)) key += Key{in.get_varint()} << 64;
      take(key, in.get_varint());
    }
  }

  void read(ByteReader& in) {
    read_entries(in, [&](Key key, uint64_t weight) { add(key, weight); });
  }

 private:
  uint32_t& place_of(Key key) { return places_[(hash_word(static_cast<uint64_t>(key)) >> 32) & (places_.size() - 1)]; }

  [[gnu::noinline]] void sort_and_index() {
    constexpr size_t most_indexed = 1 << 15;
    sort();
    places_ = sorted_ <= most_indexed ? Buffer<uint32_t>(std::bit_ceil(4 * sorted_), 0) : Buffer<uint32_t>();
    for (uint32_t i = 0; !places_.empty() && i < sorted_; ++i) place_of(entries_[i].key) = i;
  }

  /// Also leaves one entry for each key.
  void sort() {
    Entry* const middle = entries_.begin() + sorted_;
    std::ranges::sort(middle, entries_.end(), {}, &Entry::key);
    std::ranges::inplace_merge(entries_, middle, {}, &Entry::key);
    sorted_ = 0;
    for (const Entry entry : entries_) {
      if (sorted_ > 0 && entries_[sorted_ - 1].key == entry.key) {
        entries_[sorted_ - 1].weight += entry.weight;
      } else {
        entries_[sorted_++] = entry;
      }
    }
    entries_.resize(sorted_);
  }

  Buffer<Entry> entries_;

  /// By the hash of a key, where it may have an entry. Empty while there are few entries or very many.
  Buffer<uint32_t> places_;
  size_t sorted_ = 0;
  size_t size_ = 0;
};

/// All keys. Once many lie close together, those are only counted.
template <typename Key>
class ExactBag {
 public:
  void add(Key key) {
    if (key - base_ < counts_.size()) {
      ++counts_[static_cast<size_t>(key - base_)];
    } else {
      listed_.push_back(key);
      if (listed_.size() >= next_review_) [[unlikely]]
        review();
    }
  }

  void add_all(std::span<const Key> keys) {
    if (counts_.empty()) {
      listed_.append(keys);
    } else {
      count_or_list(keys);
    }
    if (listed_.size() >= next_review_) review();
  }

  void merge(ExactBag& later) {
    if (later.counts_.size() > counts_.size()) std::swap(*this, later);
    for (size_t i = 0; i < later.counts_.size(); ++i) {
      const Key key = later.base_ + i;
      if (key - base_ < counts_.size()) {
        counts_[static_cast<size_t>(key - base_)] += later.counts_[i];
      } else {
        listed_.resize(listed_.size() + later.counts_[i], key);
      }
    }
    add_all(later.listed_);
    repeated_.merge(later.repeated_);
  }

  /// Moves all keys into a WeightedBag, which this keeps.
  WeightedBag<Key>& weighted() {
    for (const Key key : listed_) repeated_.add(key, 1);
    for (size_t i = 0; i < counts_.size(); ++i) {
      if (counts_[i] > 0) repeated_.add(base_ + i, counts_[i]);
    }
    listed_.clear();
    counts_.clear();
    return repeated_;
  }

  void read(ByteReader& in) {
    WeightedBag<Key>::read_entries(in, [&](Key key, uint64_t weight) {
      constexpr uint64_t most_listed = 4;
      expect_in_state(weight > 0, "a value occurs 0 times");
      if (weight > most_listed) return repeated_.add(key, weight);
      for (; weight > 0; --weight) add(key);
    });
  }

  [[nodiscard]] size_t size() const {
    size_t size = listed_.size() + repeated_.size();
    for (const uint64_t count : counts_) size += count;
    return size;
  }

  [[nodiscard]] Key at_rank(size_t rank) {
    if (!repeated_.empty()) return weighted().at_rank(rank);
    if (counts_.empty()) return select_key<Key>(listed_, rank);
    const size_t below = std::ranges::count_if(listed_, [&](Key key) { return key < base_; });
    for (size_t i = 0; rank >= below && i < counts_.size(); ++i) {
      if (rank - below < counts_[i]) return base_ + i;
      rank -= counts_[i];
    }
    return select_key<Key>(listed_, rank);
  }

 private:
  static constexpr size_t first_review = 4096;

  void count_or_list(std::span<const Key> keys) {
    uint64_t* counts = counts_.data();
    const size_t width = counts_.size();
    const Key base = base_;
    for (const Key key : keys) {
      if (key - base < width) [[likely]] {
        ++counts[static_cast<size_t>(key - base)];
      } else {
        listed_.push_back(key);
      }
    }
  }

  /// Counts the keys around the middle half of the listed ones, if that takes little more room than listing them.
  [[gnu::noinline]] void review() {
    constexpr size_t widest = 1 << 18;
    next_review_ = 4 * listed_.size();
    const std::span<const Key> recent = std::span<const Key>(listed_).last(first_review);
    const Key low = select_key(recent, recent.size() / 4);
    const Key spread = select_key(recent, recent.size() * 3 / 4) - low;
    if (spread >= std::min(widest, listed_.size()) / 4) return;

    const size_t width = std::min(widest, 32 * (static_cast<size_t>(spread) + 8));
    if (width <= counts_.size()) return;
    ExactBag counting;
    counting.counts_.resize(width, 0);
    counting.base_ = std::min<Key>(low - std::min<Key>(low, width / 4), std::numeric_limits<Key>::max() - width + 1);
    counting.next_review_ = SIZE_MAX;
    counting.merge(*this);
    counting.next_review_ = std::max(first_review, 4 * counting.listed_.size());
    *this = std::move(counting);
  }

  Buffer<Key> listed_;
  Buffer<uint64_t> counts_;    ///< Of the keys from base_ on.
  WeightedBag<Key> repeated_;  ///< Those that stored states had many times.
  Key base_ = 0;
  size_t next_review_ = first_review;
};

/// All keys while they are few, and then a random one in 2^level of them.
template <typename Key>
class SampleBag {
 public:
  void add(Key key) {
    if (skip_ > 0) {
      --skip_;
    } else {
      keep(key);
    }
  }

  void add_all(std::span<const Key> keys) {
    if (level_ == 0 && keys_.size() + keys.size() <= most_kept) return keys_.append(keys);
    while (skip_ < keys.size()) {
      const Key key = keys[skip_];
      keys = keys.subspan(skip_ + 1);
      keep(key);
    }
    skip_ -= keys.size();
  }

  void merge(SampleBag& later) {
    if (later.level_ == 0) return add_all(later.keys_);
    while (level_ < later.level_) halve();
    // Bags that have drawn equally often would all keep the keys at the same places.
    later.draws_ += static_cast<uint32_t>(random());
    while (later.level_ < level_) later.halve();
    keys_.append(later.keys_);
    if (keys_.size() > most_kept) halve();
  }

  void write(ByteWriter& out) const {
    out.put_varint(level_);
    write_items<Key>(keys_, out);
  }

  void read(ByteReader& in) {
    const uint64_t level = in.get_varint();
    expect_in_state(level <= highest_level, "its sample is too thin");
    if (level == 0) {
      size_t left = read_count(in, sizeof(Key));
      expect_in_state(left > 0, "it has no values");
      for (; left > 0; --left) add(in.get<Key>());
      return;
    }
    SampleBag stored;
    stored.level_ = level;
    read_items(in, stored.keys_);
    expect_in_state(stored.size() > 0, "it has no values");
    merge(stored);
  }

  [[nodiscard]] size_t size() const { return keys_.size(); }
  [[nodiscard]] Key at_rank(size_t rank) const { return select_key<Key>(keys_, rank); }

 private:
  static constexpr size_t most_kept = 1 << 14;
  static constexpr uint32_t highest_level = 62;

  uint64_t random() { return hash_word(++draws_) >> 16; }

  void keep(Key key) {
    keys_.push_back(key);
    if (keys_.size() > most_kept) halve();
    // The mean of this is 2^level - 1.
    const uint64_t mask = (uint64_t{1} << level_) - 1;
    skip_ = level_ == 0 ? 0 : (random() & mask) + (random() & mask);
  }

  /// Keeps a random one of each two.
  void halve() {
    size_t kept = 0;
    for (size_t pair = 0; pair < keys_.size(); pair += 2) {
      const size_t chosen = pair + (random() >> 47);
      if (chosen < keys_.size()) keys_[kept++] = keys_[chosen];
    }
    keys_.resize(kept);
    level_ = std::min(level_ + 1, highest_level);
  }

  Buffer<Key> keys_;
  uint64_t skip_ = 0;
  uint32_t draws_ = 0;
  uint32_t level_ = 0;
};

}  // namespace stoa
