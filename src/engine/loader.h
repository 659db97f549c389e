#pragma once

#include <span>
#include <vector>

#include "engine/insert_digest.h"
#include "engine/statement_context.h"

// Rows on their way into a table. They become parts that nobody sees until a commit takes them.
// `columns` are the places in Table::columns of those that the rows have.
namespace stoa {

struct LoadOptions {
  /// If set, sees each block with the table's stored columns, on the statement's thread and in the order of the input.
  std::function<void(const std::vector<Batch>&)> on_block;

  /// If set, takes the rows as they were given, before any default is computed.
  InsertDigest* digest = nullptr;

  /// How much of the commit is bound for the log, if it takes the parts of other loads too.
  std::atomic<uint64_t>* logged_bytes = nullptr;
};

[[nodiscard]] std::vector<NewPart> load_query(const Table& table, std::span<const size_t> columns, const Plan& plan,
                                              StatementContext& context, const LoadOptions& options = {});

[[nodiscard]] std::vector<NewPart> load_data(const Table& table, std::span<const size_t> columns, const Format& format,
                                             ByteSource& data, StatementContext& context,
                                             const LoadOptions& options = {});

/// Only at its end does a body show that it was cut short.
void drain_data(StatementContext& context);

/// The columns of an insert that names none.
[[nodiscard]] std::vector<size_t> ordinary_columns(const Table& table);

}  // namespace stoa
