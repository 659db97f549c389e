#pragma once

#include "engine/access_control.h"
#include "engine/activity.h"
#include "engine/admission.h"
#include "engine/backup_place.h"
#include "engine/dictionaries.h"
#include "engine/expirer.h"
#include "engine/kafka_feeds.h"
#include "engine/mutation_log.h"
#include "engine/query_log.h"
#include "engine/refresher.h"
#include "engine/user_files.h"
#include "stoa/base/task_pool.h"
#include "stoa/catalog/catalog.h"
#include "stoa/cluster/replication.h"
#include "stoa/cluster/shards.h"
#include "stoa/cluster/tasks.h"
#include "stoa/engine/engine.h"
#include "stoa/sql/parser.h"
#include "stoa/storage/merge_scheduler.h"

namespace stoa {

/// The ExpressionBinder of every catalog.
[[nodiscard]] ExpressionPtr bind_definition(const sql::Expr& expr, const Schema& columns, const BindContext& context);

struct EngineState {
  explicit EngineState(const EngineOptions& options);

  const UserFiles user_files;

  FileSystem& files;

  /// Where queries put what outgrows their memory: the data folder, which system tables show by this, if there is one.
  const std::string spill_folder;

  /// Of the whole process.
  const uint64_t memory_limit;
  Admission admission;
  BackupFolder backups;
  TaskPool pool;
  Catalog catalog;
  AccessControl access;
  const ClusterConfig cluster;
  Coordinator coordinator{cluster.zookeeper};
  ShardConnections shards;
  Replication replication{catalog, cluster, coordinator};
  MergeScheduler merges;
  Dictionaries dictionaries;
  MutationLog mutations;
  Activity activity;
  QueryLog query_log;

  // Last, as they run statements.
  Expirer expirer{*this};
  Replication::Running replicating{replication, merges, [this] { expirer.wake(); }};
  Refresher refresher{*this};
  KafkaFeeds kafka{*this};
  ClusterTasks tasks;
};

/// Runs this server's share of a statement with ON CLUSTER. In on_cluster.cpp.
void run_task(EngineState& engine, const ClusterTask& task, const std::shared_ptr<QueryControl>& control);

struct SessionState {
  EngineState& engine;

  /// Absent in a session of the program's own.
  std::optional<UserId> user;

  /// From SET ROLE; absent for the user's default ones.
  std::optional<sql::RoleSet> roles;
  Settings settings;
  std::string database{default_database};

  /// From SET param_name. Those of a request win.
  sql::ParameterValues parameters;

  /// Holds the temporary tables, in its default database. Null until the first is made.
  std::unique_ptr<Catalog> temporary;

  MemoryBackups backups;

  [[nodiscard]] Catalog& temporary_catalog();
};

}  // namespace stoa
