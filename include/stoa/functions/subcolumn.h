#pragma once

#include <span>
#include <string>

#include "stoa/columns/column_part.h"
#include "stoa/functions/expression.h"

namespace stoa {

/// What the names after a value's own name select of it, as in `tags.size0` or `payload.user.id`. Null if the value's
/// type has no such part.
[[nodiscard]] ExpressionPtr make_subcolumn(ExpressionPtr value, std::span<const std::string> path,
                                           const BindContext& context);

struct PartOfColumn {
  size_t column = 0;
  ColumnPart part;
};

/// If `expression` is no more than a part of a column that ColumnReader::open_part can read: which. What the reader
/// gives has the type and the values of `expression`. Ask of the outermost expression first, as rewrite() does.
[[nodiscard]] std::optional<PartOfColumn> find_column_part(const Expression& expression);

}  // namespace stoa
