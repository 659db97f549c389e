#pragma once

#include <optional>
#include <span>

#include "execution/group_table.h"
#include "stoa/planner/join.h"

namespace stoa {

/// Finds the rows of a join's right input by key. Its distinct keys are numbered from 0. Thread-safe.
class JoinIndex {
 public:
  /// `keys` has a column for each key of `step`. The rows of a key are listed in the order that `order` has them in,
  /// or if that is null, in their own; rows that it leaves out are not found.
  JoinIndex(const step::Join& step, const Batch& keys, const Buffer<uint32_t>* order);

  [[nodiscard]] size_t key_count() const { return key_count_; }

  /// Whether the number of each key is that of its only row.
  [[nodiscard]] bool is_unique() const { return rows_.empty(); }

  /// The number of each row's key, or no_group.
  [[nodiscard]] Buffer<uint32_t> find(std::span<const Vector> keys, size_t rows);

  /// Requires: not is_unique().
  [[nodiscard]] std::span<const uint32_t> rows_of(uint32_t key) const {
    return {&rows_[starts_[key]], &rows_[starts_[key + 1]]};
  }

 private:
  [[nodiscard]] bool try_array(const KeyParts& parts, std::span<uint32_t> numbers);
  void list_rows(std::span<const uint32_t> numbers, const Buffer<uint32_t>* order);

  const step::Join& step_;
  KeyEncoder encoder_;
  GroupLayout layout_;
  GroupTable table_;

  /// For one integer key in a narrow range, instead of the table: the numbers from `array_low_` on, then no_group.
  Buffer<uint32_t> array_;
  uint64_t array_low_ = 0;

  size_t key_count_ = 0;
  Buffer<uint32_t> starts_;
  Buffer<uint32_t> rows_;
};

}  // namespace stoa
