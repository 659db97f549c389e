#pragma once

#include <span>
#include <string>

#include "engine/statement_context.h"

namespace stoa {

[[nodiscard]] bool is_system_table(std::string_view name);

/// Its rows are made when it is read, from the statement's snapshot. Throws unknown_table.
[[nodiscard]] ReadTable system_table(const std::string& name, const StatementContext& context);

[[nodiscard]] Batch batch_of(const Schema& schema, std::span<const Value::List> rows);

/// Columns that have only a name and a type.
[[nodiscard]] std::vector<TableColumn> plain_columns(const Schema& schema);

}  // namespace stoa
