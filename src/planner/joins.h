#pragma once

#include "planner/scope.h"

namespace stoa {

/// Joins the table that `join`, a clause of `select`, names to `left`.
[[nodiscard]] Relation open_join(Relation left, const sql::Join& join, const sql::Select& select, const Scope& scope);

/// The same names for one row: the totals of both sides.
[[nodiscard]] Relation pair_totals(Relation left, Relation right, const sql::Join& join, const sql::Select& select,
                                   const Scope& scope);

/// `step` on top of both inputs, giving all their columns.
[[nodiscard]] Plan add_join(Plan left, Plan right, step::Join step);

/// The same join with its inputs swapped, and its columns in the order that they had.
[[nodiscard]] Plan mirrored(Plan join);

/// `expression` with `by` added to the place of each column.
[[nodiscard]] ExpressionPtr shift_columns(const ExpressionPtr& expression, ptrdiff_t by);

enum class JoinSide : uint8_t { neither, left, right, both };

/// Which columns of a pair `expression` reads, when the first `left_size` are the left ones.
[[nodiscard]] JoinSide side_of(const Expression& expression, size_t left_size);

/// For a call with two arguments that read one side of a pair each: those arguments, each on its own input.
/// `swapped` tells whether the first argument is the right one.
[[nodiscard]] std::optional<step::Join::Key> split_by_side(const Expression& call, size_t left_size, bool& swapped);

/// Converts both sides of `key` to their common type.
void unify(step::Join::Key& key, const BindContext& context);

}  // namespace stoa
