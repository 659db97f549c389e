#pragma once

#include "planner/scope.h"
#include "stoa/planner/remote_call.h"

// A table on shards as a plain source of rows.
namespace stoa {

/// A column that a shard computes from its own table.
struct ShardColumn {
  Field field;
  sql::ExprPtr value;
  bool in_asterisk = true;
  bool is_virtual = false;
};

/// A table on shards, as one FROM or JOIN reads it.
struct RemoteRead {
  RemoteTable table;
  std::vector<ShardColumn> columns;

  /// For its FINAL and SAMPLE.
  sql::TableExpr written;

  /// The user's, on the Distributed table and on the table that it stands for.
  TableLimits limits;

  /// Whether this server is the only shard, and reads its table itself.
  bool is_here = false;

  /// The query by which `shard` gives `chosen`.
  [[nodiscard]] sql::QueryPtr rows_query(std::span<const ShardColumn> chosen, size_t shard) const;

  /// Reads only those of `chosen` that the query turns out to use.
  [[nodiscard]] Relation open(std::vector<ShardColumn> chosen, const Scope& scope) const;
};

/// A scope with the limits of `scope`, but none of the names of the queries around it.
[[nodiscard]] Scope bare_scope(const Scope& scope, const BindContext& context);

/// Gives the plan's columns the names and roles of `columns`.
[[nodiscard]] Relation relation_with(Plan plan, std::span<const ShardColumn> columns, const BindContext& context);

/// A step that sends the queries that `queries` makes, of the places in `schema` that are used, to the shards.
[[nodiscard]] Plan read_from_shards(const ClusterPtr& cluster, Schema schema, std::vector<SentTable> tables,
                                    std::function<std::vector<ShardQuery>(std::span<const size_t>)> queries,
                                    const Scope& scope);

/// Adds those of the table that it stands for to `limits`.
[[nodiscard]] Relation open_distributed(RemoteTable table, const sql::TableExpr& written, TableLimits& limits,
                                        const Scope& scope);
[[nodiscard]] Relation open_remote_function(const sql::TableExpr& written, const Scope& scope);

[[nodiscard]] ExpressionPtr bind_macro(std::span<const ExpressionPtr> arguments, QueryEnvironment& environment);

}  // namespace stoa
