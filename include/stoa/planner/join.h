#pragma once

#include <optional>
#include <vector>

#include "stoa/functions/expression.h"

namespace stoa::step {

/// Pairs the rows of its left input, which stream by, with those of its right input, which are held in a hash table.
/// A pair has the left columns and then the right ones. Where a row has no match, the other side has its types'
/// defaults. Rows come in the order of the left input, and then any unmatched right rows.
struct Join {
  enum class Matches : uint8_t {
    all,
    first,        ///< One for each left row.
    one_per_key,  ///< One for each key.
    nearest,      ///< As ASOF: one for each left row, by `nearest`.
    none,         ///< Only unmatched rows come out.
  };

  /// `left` reads the left input and `right` the right input. They have the same type.
  struct Key {
    ExpressionPtr left;
    ExpressionPtr right;
    bool null_matches_null = false;
  };

  /// The right row with the highest value up to the left row's, or with `above` the lowest from it on.
  struct Nearest {
    Key values;
    bool above = false;
    bool or_equal = true;
  };

  Matches matches = Matches::all;
  bool keeps_unmatched_left = false;
  bool keeps_unmatched_right = false;
  std::vector<Key> keys;
  std::optional<Nearest> nearest;

  /// What else must hold for a match. They read the columns of a pair.
  std::vector<ExpressionPtr> conditions;

  /// The columns of a pair that come out.
  std::vector<size_t> columns;

  /// Whether it gives exactly the pairs for which keys and conditions hold.
  [[nodiscard]] bool is_plain() const {
    return matches == Matches::all && !keeps_unmatched_left && !keeps_unmatched_right;
  }
};

}  // namespace stoa::step
