// The system tables about other servers.
#include <ranges>

#include "engine/system_tables.h"
#include "stoa/planner/input.h"

namespace stoa {
namespace {

SystemRows cluster_rows(const StatementContext& context) {
  const EngineState& engine = context.session().engine;
  SystemRows rows;
  for (const ClusterPtr& cluster :
       engine.cluster.clusters.empty() ? std::vector{engine.cluster.cluster("default")} : engine.cluster.clusters) {
    for (const auto& [shard_place, shard] : std::views::enumerate(cluster->shards)) {
      for (const auto& [place, replica] : std::views::enumerate(shard.replicas)) {
        const ServerAddress& address = replica.address;
        rows.push_back({cluster->name, shard_place + 1, shard.weight, shard.replicates_itself, place + 1, address.host,
                        address.host, address.port, replica.is_local, address.user, replica.default_database,
                        engine.shards.failures_of(replica), 0, 0, cluster->name});
      }
    }
  }
  return rows;
}

SystemRows macro_rows(const StatementContext& context) {
  SystemRows rows;
  for (const auto& [name, text] : context.session().engine.cluster.macros) rows.push_back({name, text});
  return rows;
}

void for_each_replica(const StatementContext& context,
                      const std::function<void(const NamedTable&, const ReplicaStatus&)>& visit) {
  for (const NamedTable& named : context.view().stored_tables()) {
    if (named.table->replica) visit(named, context.session().engine.replication.status(*named.table));
  }
}

SystemRows replica_rows(const StatementContext& context) {
  SystemRows rows;
  for_each_replica(context, [&](const NamedTable& named, const ReplicaStatus& status) {
    const uint64_t waiting = status.log_end - std::min(status.log_end, status.position);
    const int64_t delay =
        status.queue.empty() ? 0 : seconds_of(wall_time_now()) - seconds_of(status.queue.front().created_at);
    rows.push_back({named.name.database, named.name.name, named.table->engine(), status.leads, status.is_read_only,
                    !status.has_session, 0, 0, status.name.path, status.name.name, waiting, waiting, 0, status.log_end,
                    status.position + 1, std::max<int64_t>(delay, 0), status.replicas, status.active_replicas,
                    status.problem});
  });
  return rows;
}

SystemRows queue_rows(const StatementContext& context) {
  SystemRows rows;
  for_each_replica(context, [&](const NamedTable& named, const ReplicaStatus& status) {
    for (const auto& [place, entry] : std::views::enumerate(status.queue)) {
      rows.push_back({named.name.database, named.name.name, status.name.name, place, fmt::format("{:020}", entry.index),
                      "GET_PART", seconds_of(entry.created_at), entry.origin, place == 0, status.problem});
    }
  });
  return rows;
}

SystemRows consumer_rows(const StatementContext& context) {
  SystemRows rows;
  for (const auto& [name, table] : context.view().stored_tables()) {
    if (!table->kafka) continue;
    const KafkaFeeds::Status status = context.session().engine.kafka.status(table->id);
    std::array<Value::List, 5> lists;
    for (const auto& [partition, offset] : status.offsets) {
      lists[0].emplace_back(partition.topic);
      lists[1].emplace_back(partition.number);
      lists[2].emplace_back(offset);
    }
    for (const auto& [time, text] : status.problems) {
      lists[3].emplace_back(seconds_of(time));
      lists[4].emplace_back(text);
    }
    rows.push_back({name.database, name.name, lists[0], lists[1], lists[2], lists[3], lists[4], status.messages,
                    status.skipped, status.commits, status.is_reading});
  }
  return rows;
}

}  // namespace

std::vector<SystemTable> system_cluster() {
  return {
      {"clusters", "SystemClusters",
       parse_structure(
           "cluster String, shard_num UInt32, shard_weight UInt32, internal_replication UInt8, replica_num UInt32, "
           "host_name String, host_address String, port UInt16, is_local UInt8, user String, default_database String, "
           "errors_count UInt32, slowdowns_count UInt32, estimated_recovery_time UInt32, name String"),
       cluster_rows},
      {"kafka_consumers", "SystemKafkaConsumers",
       parse_structure(
           "database String, table String, `assignments.topic` Array(String), `assignments.partition_id` Array(Int32), "
           "`assignments.current_offset` Array(Int64), `exceptions.time` Array(DateTime), `exceptions.text` "
           "Array(String), "
           "num_messages_read UInt64, num_messages_skipped UInt64, num_commits UInt64, is_currently_used UInt8"),
       consumer_rows},
      {"macros", "SystemMacros", parse_structure("macro String, substitution String"), macro_rows},
      {"replicas", "SystemReplicas",
       parse_structure("database String, table String, engine String, is_leader UInt8, is_readonly UInt8, "
                       "is_session_expired UInt8, future_parts UInt32, parts_to_check UInt32, zookeeper_path String, "
                       "replica_name String, queue_size UInt32, inserts_in_queue UInt32, merges_in_queue UInt32, "
                       "log_max_index UInt64, log_pointer UInt64, absolute_delay UInt64, total_replicas UInt32, "
                       "active_replicas UInt32, last_queue_update_exception String"),
       replica_rows},
      {"replication_queue", "SystemReplicationQueue",
       parse_structure(
           "database String, table String, replica_name String, position UInt32, node_name String, type String, "
           "create_time DateTime, source_replica String, is_currently_executing UInt8, last_exception String"),
       queue_rows},
  };
}

}  // namespace stoa
