#pragma once

#include "stoa/functions/expression.h"

namespace stoa {

/// The distinct rows of a subquery.
struct RowSet {
  Schema schema;
  Batch rows;
};

/// A row as one value: that of its only column, or else a tuple.
[[nodiscard]] Type row_type(const Schema& schema);
[[nodiscard]] Vector as_rows(const Batch& batch);

/// Whether `name` is `in`, `notIn` or another of their family.
[[nodiscard]] bool is_membership(std::string_view name);

/// The call of such a function on a set of any size. Rows of several columns match a tuple.
[[nodiscard]] ExpressionPtr make_membership(std::string_view name, ExpressionPtr tested, const RowSet& set,
                                            const BindContext& context);

/// A condition that holds where `tested` have the values of a row of `members`, and for about one in a hundred others.
/// NULL equals NULL. It is quicker to make and to test than a set. Requires: at least one column.
[[nodiscard]] ExpressionPtr make_hash_filter(std::vector<ExpressionPtr> tested, std::span<const Vector> members);

}  // namespace stoa
