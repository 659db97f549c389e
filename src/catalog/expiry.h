#pragma once

#include "stoa/catalog/table_definition.h"

namespace stoa {

/// Checks the TTL of `table` and of its columns, whose keys are bound.
[[nodiscard]] std::vector<Expiry> bind_expiry(const Table& table, const ExpressionBinder& bind,
                                              const BindContext& context);

}  // namespace stoa
