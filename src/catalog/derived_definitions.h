#pragma once

#include "stoa/sql/statement.h"
#include "stoa/storage/layout.h"

// Checking and binding skip indexes and projections.
namespace stoa {

/// Binds an expression of a table to the columns of its layout. Throws unless it always gives the same values.
using StoredBinder = std::function<ExpressionPtr(const sql::ExprPtr&)>;

[[nodiscard]] SkipIndex bind_index(const sql::IndexDefinition& definition, const PartLayout& layout,
                                   const StoredBinder& bind);

/// `asterisk` has the names that `*` stands for.
[[nodiscard]] Projection bind_projection(const sql::ProjectionDefinition& definition, const PartLayout& layout,
                                         std::span<const std::string> asterisk, const StoredBinder& bind,
                                         const BindContext& context);

}  // namespace stoa
