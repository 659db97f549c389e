#pragma once

#include "stoa/sql/statement.h"

namespace stoa::sql {

enum class Layout : uint8_t {
  one_line,
  multi_line,  ///< As SHOW CREATE TABLE lays a statement out.
};

// The text parses back to the same tree, except that a bound parameter becomes a cast of its value.
[[nodiscard]] std::string to_sql(const Expr& expr);
[[nodiscard]] std::string to_sql(const Query& query, Layout layout = Layout::one_line);

/// A `database` is written before the tables that queries name without one.
[[nodiscard]] std::string to_sql(const Statement& statement, Layout layout = Layout::one_line,
                                 std::string_view database = {});

/// The lines of EXPLAIN AST: a node each, indented under its parent.
[[nodiscard]] std::vector<std::string> outline(const Query& query);

/// "a, b" for `tuple(a, b)` and "a" for `a`, as system.tables shows a key. Empty for null.
[[nodiscard]] std::string key_to_sql(const ExprPtr& key);

/// "Delta, ZSTD(1)", without CODEC( ) around it.
[[nodiscard]] std::string to_sql(const std::vector<NamedCall>& codecs);

/// "MergeTree ORDER BY a SETTINGS ...", as `engine_full` in system.tables.
[[nodiscard]] std::string to_sql(const StorageDefinition& storage);

/// "DEFAULT", "MATERIALIZED" and so on; empty for `none`.
[[nodiscard]] std::string_view keyword_of(ColumnDefinition::DefaultKind kind);

/// The name of the result column for `expr`: its alias, or text such as `plus(a, 1)`.
[[nodiscard]] std::string column_name(const Expr& expr);

}  // namespace stoa::sql
