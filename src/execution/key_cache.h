#pragma once

#include <span>
#include <vector>

#include "execution/group_table.h"

namespace stoa {

/// An array in front of a GroupTable, for keys whose parts lie in narrow ranges: it finds their groups without
/// hashing. It learns the ranges from the rows.
class KeyCache {
 public:
  /// Finds or adds the groups of all rows, or returns false at once if their keys are too far apart.
  [[nodiscard]] bool find_or_add(std::span<const Vector> parts, const GroupLayout& layout, GroupTable& table,
                                 std::span<uint32_t> groups);

  /// Call it when the table has forgotten its keys.
  void clear() { box_.clear(); }

 private:
  /// The values from `low` to `low + span`.
  struct Side {
    uint64_t low = 0;
    uint64_t span = 0;
  };
  using Box = std::vector<Side>;

  [[nodiscard]] static Side side_of(const Vector& part, size_t most_rows);
  [[nodiscard]] bool cover(const Box& needed, size_t rows);
  [[nodiscard]] bool try_box(Box box, size_t most);
  [[nodiscard]] Buffer<uint32_t> cells_of(std::span<const Vector> parts, size_t rows) const;

  Box box_;

  /// The group of each key in the box, or all bits set if it is not known.
  Buffer<uint32_t> cells_;

  /// The rows seen, less the cells that were set up for them: what a new box may cost.
  size_t credit_ = 0;
};

}  // namespace stoa
