#pragma once

#include <span>

#include "execution/group_table.h"

namespace stoa {

/// The groups of a key that is one small number, as an array. A key is the number of its row, so nothing is looked up.
/// Until a row is gathered, its key word only says whether the key has come.
class DenseGroups {
 public:
  /// The keys must stay below `most_keys`. There is room for `likely_keys` from the start.
  DenseGroups(const GroupLayout& layout, size_t most_keys, size_t likely_keys);

  [[nodiscard]] GroupRows& rows() { return rows_; }
  /// No key that has come lies before begin(), or at end() or after.
  [[nodiscard]] size_t begin() const { return std::min(lowest_, end()); }
  [[nodiscard]] size_t end() const { return rows_.size(); }

  /// Gives each of `keys` its group, or returns false at once if one is too large.
  [[nodiscard]] bool find_or_add(const Vector& keys, std::span<uint32_t> groups);

  // Several threads may call these for different keys. Requires: `end` is not past end().

  /// Merges in the groups that `later` has for the keys from `begin` up to `end`.
  void merge(DenseGroups& later, size_t begin, size_t end);
  /// Moves the groups of those keys to the rows from `begin` on, in the layout's usual form. Returns their number.
  [[nodiscard]] size_t gather(size_t begin, size_t end);

 private:
  [[nodiscard]] bool has_all(size_t begin, size_t end);

  const GroupLayout& layout_;
  GroupRows rows_;
  size_t most_keys_;
  size_t lowest_ = SIZE_MAX;
};

}  // namespace stoa
