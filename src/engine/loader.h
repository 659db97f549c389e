#pragma once

#include <span>
#include <vector>

#include "engine/statement_context.h"

// Rows on their way into a table. They become parts that nobody sees until a commit takes them.
// `columns` are the places in Table::columns of those that the rows have.
namespace stoa {

[[nodiscard]] std::vector<NewPart> load_query(const Table& table, std::span<const size_t> columns, const Plan& plan,
                                              StatementContext& context);

/// Reads `data` to its end.
[[nodiscard]] std::vector<NewPart> load_data(const Table& table, std::span<const size_t> columns, const Format& format,
                                             ByteSource& data, StatementContext& context);

/// Only at its end does a body show that it was cut short.
void drain_data(StatementContext& context);

/// The columns of an insert that names none.
[[nodiscard]] std::vector<size_t> ordinary_columns(const Table& table);

}  // namespace stoa
