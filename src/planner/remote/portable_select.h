#pragma once

#include <map>

#include "planner/remote/remote_table.h"

namespace stoa {

/// A SELECT over a table on shards, rewritten so that it means the same there: it has the WITH clauses around it in its
/// own, and tables that are sent along in the place of the subqueries that are for this server to run.
struct PortableSelect {
  sql::Select select;
  std::vector<SentTable> tables;

  /// The table's, and one for each call such as hostName() that each shard answers for itself.
  std::vector<ShardColumn> all_columns;

  /// Those of them that the SELECT may use.
  std::vector<ShardColumn> columns;

  /// Whether it joins or looks into a table that each shard has its own of.
  bool reads_tables_of_shards = false;

  /// Whether it has a join that would give a row of the other side on each shard.
  bool needs_all_rows = false;

  /// For the result columns that the rewriting has renamed, their names before.
  std::map<std::string, std::string> old_names;

  /// Runs the subqueries that are sent. Nothing inside a recursive query.
  [[nodiscard]] static std::optional<PortableSelect> of(const sql::Select& select, const RemoteRead& read,
                                                        const Scope& scope);

  /// Calls `make` with the SELECT and the scope inside it, in which the sent tables are known.
  [[nodiscard]] Plan plan(const std::function<Plan(const sql::Select&, const Scope&)>& make, const Scope& scope) const;
  void restore_names(Plan& plan) const;
};

}  // namespace stoa
