#pragma once

#include <limits>
#include <span>

#include "stoa/base/task_pool.h"
#include "stoa/columns/vector.h"

namespace stoa {

struct SortOrder {
  bool descending = false;

  /// NULL is at the very end, or with this at the very start, in either direction; NaN is next to it.
  bool nulls_first = false;
};

struct SortColumn {
  Vector values;
  SortOrder order;
};

/// The rows that sorting `rows` rows by `columns` puts at the places from `begin` up to `end`. Equal rows keep their
/// order. Asking for few places is much cheaper than asking for all.
[[nodiscard]] Buffer<uint32_t> sort_rows(std::span<const SortColumn> columns, size_t rows, const Workers& workers = {},
                                         size_t begin = 0, size_t end = std::numeric_limits<size_t>::max());

/// Sorts in place, with SIMD.
void sort_words(std::span<uint64_t> words);

/// Negative, zero or positive as row `i` of `a` sorts before, with or after row `j` of `b`.
/// Requires: both are flat all the way down.
[[nodiscard]] int compare_rows(const Vector& a, size_t i, const Vector& b, size_t j, SortOrder order = {});

}  // namespace stoa
