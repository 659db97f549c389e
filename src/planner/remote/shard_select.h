#pragma once

#include "planner/remote/remote_table.h"
#include "planner/select.h"

// A SELECT whose FROM lies on shards. They get the same SELECT, make the same plan of it, and run the steps that need
// no other shard's rows. The server that asks runs the rest.
namespace stoa {

/// What a shard is told besides the SELECT. It travels as the arguments of a table function in FROM.
struct ShardSelect {
  /// Those of the table. A shard is told their values apart.
  std::vector<ShardColumn> columns;

  /// What the SELECT calls the table. Empty for a table function.
  sql::TableName name;
  std::string zone;
  std::string user;
  int64_t now_ns = 0;
  SelectPart part = SelectPart::rows;

  /// How many steps lie above the one where the plan is cut. Without it, the shard runs them all.
  std::optional<size_t> cut;

  /// The places of the columns that it is to send.
  std::vector<size_t> wanted;

  /// The statement for a shard that makes the table's columns by `rows`.
  [[nodiscard]] std::string text(sql::Select select, sql::QueryPtr rows) const;
};

/// Nothing if the shards are only to send their rows.
[[nodiscard]] std::optional<Plan> plan_on_shards(const RemoteRead& read, const sql::Select& select, SelectPart part,
                                                 const Scope& scope);

/// Whether it is one that ShardSelect::text() has made.
[[nodiscard]] bool is_shard_select(const sql::Select& select);
[[nodiscard]] Plan plan_shard_select(const sql::Select& select, const Scope& scope);

}  // namespace stoa
