#pragma once

#include <span>

#include "stoa/base/query_control.h"
#include "stoa/base/settings.h"
#include "stoa/cluster/config.h"
#include "stoa/columns/batch_source.h"

// Statements on the shards of a cluster, over the native protocol.
namespace stoa {

/// The connections to other servers that are not in use, and which servers have failed lately. Thread-safe.
class ShardConnections {
 public:
  ShardConnections();
  ~ShardConnections();
  ShardConnections(const ShardConnections&) = delete;
  ShardConnections& operator=(const ShardConnections&) = delete;

  /// The bytes that have gone either way.
  [[nodiscard]] uint64_t traffic() const;

  /// Since it last answered.
  [[nodiscard]] uint64_t failures_of(const ShardReplica& replica) const;

  struct State;
  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

/// The statement on whose behalf shards are asked.
struct ShardCaller {
  ShardConnections* connections = nullptr;
  std::string user;
  std::string database;
  Settings settings;

  /// How many servers it has come through.
  uint64_t depth = 0;
};

/// Rows that a query finds as a temporary table.
struct SentTable {
  std::string name;
  Schema schema;
  Batch rows;
};

struct ShardQuery {
  size_t shard = 0;
  std::string sql;
};

/// The results of `queries`, each from one replica of its shard, in no order. A replica that fails before it has given
/// a row is replaced by another. With `schema`, a result with other columns is an error, unless it is empty: then only
/// the rows count.
[[nodiscard]] std::unique_ptr<BatchSource> query_shards(const ClusterPtr& cluster, std::vector<ShardQuery> queries,
                                                        std::vector<SentTable> tables, std::optional<Schema> schema,
                                                        const ShardCaller& caller, QueryControl& control);

/// One INSERT on each shard that gets rows. If it is destroyed unfinished, no shard keeps any.
class ShardInsert {
 public:
  virtual ~ShardInsert() = default;

  /// `sql` is the statement up to its FORMAT. `control` must outlive the result.
  [[nodiscard]] static std::unique_ptr<ShardInsert> open(const ClusterPtr& cluster, std::string sql, Schema schema,
                                                         const ShardCaller& caller, QueryControl& control);

  virtual void write(size_t shard, const Batch& rows) = 0;

  /// Returns when all shards have acknowledged. If it throws, some may have.
  virtual void finish() = 0;
};

}  // namespace stoa
