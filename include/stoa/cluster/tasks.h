#pragma once

#include <thread>

#include "stoa/base/error.h"
#include "stoa/base/query_control.h"
#include "stoa/base/settings.h"
#include "stoa/cluster/zookeeper.h"

namespace stoa {

/// A statement with ON CLUSTER.
struct ClusterTask {
  std::string sql;
  std::string user;
  std::string database;
  std::vector<SettingChange> settings;
  std::map<std::string, std::string, std::less<>> parameters;

  /// Random, and the same on all hosts.
  std::string seed;

  // These are set for the host that runs it.

  /// Names the queue, and then the task's place in it.
  std::string mark;

  /// Whether this host has begun it before, and was stopped.
  bool is_rerun = false;

  /// Whether the task with `other` as its mark is this one or a later one.
  [[nodiscard]] bool is_up_to(std::string_view other) const;
};

struct HostOutcome {
  std::string host;
  uint16_t port = 0;
  bool has_finished = false;
  std::optional<Error> error;
};

/// The queue in ZooKeeper through which statements reach all hosts of a cluster, also those that are down for now.
/// Thread-safe.
class ClusterTasks {
 public:
  using Runner = std::function<void(const ClusterTask&, const std::shared_ptr<QueryControl>&)>;

  /// With ZooKeeper, a thread gives `run` this server's tasks in their order.
  ClusterTasks(const ClusterConfig& config, Coordinator& coordinator, Runner run);
  ~ClusterTasks();
  ClusterTasks(const ClusterTasks&) = delete;
  ClusterTasks& operator=(const ClusterTasks&) = delete;

  /// Returns when all hosts have finished, or after `patience`.
  [[nodiscard]] std::vector<HostOutcome> submit(ClusterTask task, const ClusterDefinition& cluster,
                                                std::chrono::seconds patience, QueryControl& control);

 private:
  void work(const std::stop_token& stop);
  void look_at_queue(const std::stop_token& stop);
  [[nodiscard]] std::optional<Error> run_patiently(const ClusterTask& task, const std::stop_token& stop);

  const ClusterConfig& config_;
  Coordinator& coordinator_;
  const Runner run_;
  const std::string queue_;

  // The thread's own.
  std::string last_mark_;
  std::optional<std::pair<std::string, std::string>> unreported_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool is_woken_ = true;
  Coordinator::Subscription subscription_;
  std::jthread thread_;
};

}  // namespace stoa
