#pragma once

#include <span>
#include <vector>

#include "engine/statement_context.h"

// The query of a materialized view, between its source and its target.
namespace stoa {

/// `block`, which has the stored columns of `source`, as the table that the query of `view` reads.
[[nodiscard]] Plan plan_block(std::vector<Batch> block, const Table& source, const Table& view,
                              const BindContext& context);

struct ViewRows {
  Plan plan;

  /// Their places in the target's columns.
  std::vector<size_t> columns;
};

/// Leaves out the columns of `plan` that `target` has no place for.
[[nodiscard]] ViewRows match_target(Plan plan, const Table& target, const BindContext& context);

/// Throws if a column of `schema` has no place in `target`, or cannot be converted for it.
void check_target(const Schema& schema, const Table& target, const BindContext& context);

/// The columns that the query of `view` gives.
[[nodiscard]] Schema view_schema(const Table& view, StatementContext& context);

/// Throws if `view` would lack a table or a column to write to, feed itself or wait for itself.
void check_view(const NamedTable& view, const Schema& schema, StatementContext& context);

}  // namespace stoa
