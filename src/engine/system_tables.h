#pragma once

#include <span>
#include <string>

#include "engine/statement_context.h"

namespace stoa {

using SystemRows = std::vector<Value::List>;

/// A table of a built-in database.
struct SystemTable {
  std::string name;
  std::string_view engine;
  Schema schema;

  /// Null for a table without an end, and for the query log.
  std::function<SystemRows(const StatementContext&)> rows;

  /// If set, `rows` lacks this column and those after it, which are dear. For a query that reads one, the next has all.
  std::string_view first_detail;
  std::function<SystemRows(const StatementContext&)> detailed_rows;
};

enum class Detail : uint8_t { without, with };

// Each from the file of its name.
[[nodiscard]] std::vector<SystemTable> system_access();
[[nodiscard]] std::vector<SystemTable> system_advice();
[[nodiscard]] std::vector<SystemTable> system_catalog();
[[nodiscard]] std::vector<SystemTable> system_cluster();
[[nodiscard]] std::vector<SystemTable> system_storage();
[[nodiscard]] std::vector<SystemTable> system_server();
[[nodiscard]] std::vector<SystemTable> system_reference();
[[nodiscard]] std::vector<SystemTable> information_schema();

[[nodiscard]] bool is_system_table(const EntryKey& name);

/// Its rows are made when it is read, from the statement's snapshot. Throws unknown_table.
[[nodiscard]] ReadTable system_table(const EntryKey& name, const StatementContext& context);

/// Those of the catalog, the session's and the built-in ones.
[[nodiscard]] std::vector<NamedTable> all_tables(const StatementContext& context);

/// Whether system.parts lists the parts of `table`.
[[nodiscard]] bool has_visible_parts(const Table& table);

/// The sum of the table's parts, without deleted rows.
[[nodiscard]] PartSize total_size(std::span<const StoredPartPtr> parts);

/// The query of a view of either kind, with its tables in their databases. Empty for a table.
[[nodiscard]] std::string query_text(const Table& table);

/// As the SQL standard has them, each perhaps NULL: a string's bytes; a number's precision, its radix and its scale;
/// and a time's precision.
[[nodiscard]] Value::List type_measures(const Type& type);

[[nodiscard]] int64_t seconds_of(WallTime time);
[[nodiscard]] Batch batch_of(const Schema& schema, std::span<const Value::List> rows);

/// The whole result of a SELECT of the server's own making.
[[nodiscard]] SystemRows select_rows(const std::string& query, StatementContext& context);

/// Columns that have only a name and a type.
[[nodiscard]] std::vector<TableColumn> plain_columns(const Schema& schema);

}  // namespace stoa
