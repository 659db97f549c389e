#pragma once

#include <span>
#include <vector>

#include "execution/key_encoder.h"
#include "stoa/functions/aggregate.h"

namespace stoa {

/// A group as a row of 64-bit words: its key parts packed, then the states of its aggregates.
class GroupLayout {
 public:
  /// The functions must outlive this.
  GroupLayout(std::span<const size_t> part_widths, std::vector<const AggregateFunction*> functions);

  [[nodiscard]] size_t key_words() const { return key_words_; }
  [[nodiscard]] size_t row_words() const { return row_words_; }
  [[nodiscard]] std::span<const AggregateFunction* const> functions() const { return functions_; }

  [[nodiscard]] States states(uint64_t* rows, size_t function) const {
    return {.first = reinterpret_cast<char*>(rows + state_words_[function]), .stride = row_words_ * sizeof(uint64_t)};
  }

  /// The keys of the first `rows` rows, key_words() words each.
  [[nodiscard]] Buffer<uint64_t> pack(std::span<const Vector> parts, size_t rows) const;
  [[nodiscard]] KeyParts unpack(const uint64_t* rows, size_t count) const;

  /// Calls `visit.template operator()<Words>()` with key_words() if that is small, else with 0.
  template <typename Visit>
  void with_key_words(const Visit& visit) const {
    if (key_words_ == 1) return visit.template operator()<1>();
    if (key_words_ == 2) return visit.template operator()<2>();
    if (key_words_ == 3) return visit.template operator()<3>();
    return visit.template operator()<0>();
  }

  /// Its top bits pick a partition, and the bits below them a slot.
  [[nodiscard]] static uint64_t hash(const uint64_t* key, size_t words) {
    uint64_t hash = 0;
    for (size_t i = 0; i < words; ++i) {
      hash = (hash ^ key[i]) * 0x9e3779b97f4a7c15;
      hash ^= hash >> 32;
    }
    return hash * 0xd6e8feb86659fd93;
  }

 private:
  struct Place {
    size_t width;
    size_t byte;
  };

  std::vector<Place> parts_;
  size_t key_words_ = 0;
  size_t row_words_ = 0;
  std::vector<const AggregateFunction*> functions_;
  std::vector<size_t> state_words_;
};

/// Rows of groups, which own their states.
class GroupRows {
 public:
  explicit GroupRows(const GroupLayout& layout) : layout_(&layout) {}
  GroupRows(GroupRows&& other) noexcept
      : layout_(other.layout_), words_(std::move(other.words_)), size_(std::exchange(other.size_, 0)) {}
  GroupRows& operator=(GroupRows&&) = delete;
  ~GroupRows() { clear(); }

  [[nodiscard]] size_t size() const { return size_; }

  [[nodiscard]] uint64_t* row(size_t index) { return words_.data() + (index * layout_->row_words()); }
  [[nodiscard]] const uint64_t* data() const { return words_.data(); }
  [[nodiscard]] States states(size_t function, size_t first_row = 0) {
    return layout_->states(row(first_row), function);
  }

  /// Makes sure that `more` rows of zeros follow the last.
  void prepare(size_t more) {
    if (const size_t needed = (size_ + more) * layout_->row_words(); needed > words_.size()) words_.resize(needed, 0);
  }

  /// Takes in prepared rows.
  void grow_to(size_t size) { size_ = size; }
  void reserve(size_t rows) { words_.reserve(rows * layout_->row_words()); }
  /// Frees what the states of these rows own.
  void destroy(size_t first, size_t count);
  void clear();

  /// Room for `more` rows after the last, with any bits. Call end_at() once some are filled.
  [[nodiscard]] uint64_t* extend(size_t more) {
    words_.resize((size_ + more) * layout_->row_words());
    return row(size_);
  }
  void end_at(size_t size) { words_.resize((size_ = size) * layout_->row_words()); }

  /// Moves all rows to the result, in this order.
  [[nodiscard]] GroupRows reordered(std::span<const uint32_t> order);

 private:
  const GroupLayout* layout_;
  Buffer<uint64_t> words_;
  size_t size_ = 0;
};

inline constexpr uint32_t no_group = UINT32_MAX;

/// Numbers distinct keys from 0 in order of arrival, with a row for each.
class GroupTable {
 public:
  /// `layout` must outlive this.
  explicit GroupTable(const GroupLayout& layout) : layout_(layout), rows_(layout), repeats_(layout) {}

  [[nodiscard]] size_t size() const { return rows_.size(); }
  [[nodiscard]] GroupRows& rows() { return rows_; }

  /// Finds a group for each of the keys, which lie `stride` words apart.
  void find_or_add(const uint64_t* keys, size_t stride, std::span<uint32_t> groups);

  /// Gives no_group for a key that has none. The keys lie next to each other. Thread-safe.
  void find(const uint64_t* keys, std::span<uint32_t> groups) const;

  /// Adds a group for each of the keys, even if it has one. Until forget_keys(), find_or_add() may not be called.
  void add_unchecked(const uint64_t* keys, std::span<uint32_t> groups);

  /// Takes over `count` rows of another table with what their states own, or throws and takes none. Those whose key it
  /// has already wait for merge_repeats().
  void absorb(const uint64_t* rows, size_t count);
  void merge_repeats();

  void reserve(size_t groups);

  /// Call it after the rows were taken away.
  void forget_keys() { std::ranges::fill(slots_, 0); }

 private:
  void reserve_slots(size_t groups);

  /// Where the search for each key starts. That slot is prefetched, and `with_rows` the group in it too.
  template <size_t Words>
  void start_probes(const uint64_t* keys, size_t stride, std::span<uint32_t> starts, bool with_rows) const;

  template <size_t Words>
  void probe(const uint64_t* keys, size_t stride, std::span<uint32_t> groups);

  template <size_t Words>
  void absorb_step(const uint64_t* rows, size_t count);

  const GroupLayout& layout_;
  GroupRows rows_;
  GroupRows repeats_;
  Buffer<uint32_t> repeat_groups_;

  /// A group's number plus one, or 0 if free.
  Buffer<uint32_t> slots_;
};

}  // namespace stoa
