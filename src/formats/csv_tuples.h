#pragma once

#include "stoa/columns/vector.h"

// CSV gives each member of a tuple a field of its own.

namespace stoa {

[[nodiscard]] inline bool spreads_in_csv(const Type& type) {
  return type.id() == TypeId::tuple && !type.children().empty();
}

/// The columns with their tuples taken apart, as `t.a` or `t.1`.
[[nodiscard]] Schema spread_tuples(const Schema& schema);

/// The positions in spread_tuples(schema) that `columns` become.
[[nodiscard]] std::vector<size_t> spread_positions(const Schema& schema, std::span<const size_t> columns);

/// Puts the tuples of a batch together again, and likewise the flags of the `tracked` columns that follow them.
[[nodiscard]] Batch gather_tuples(const Schema& schema, std::span<const size_t> tracked, const Batch& spread);

}  // namespace stoa
