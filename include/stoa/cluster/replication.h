#pragma once

#include <functional>

#include "stoa/catalog/catalog.h"
#include "stoa/cluster/zookeeper.h"

namespace stoa {

class MergeScheduler;

/// One row of system.replicas.
struct ReplicaStatus {
  struct Entry {
    uint64_t index = 0;
    WallTime created_at;
    std::string origin;
  };

  ReplicaName name;
  bool leads = true;
  bool is_read_only = false;
  bool has_session = true;
  uint64_t position = 0;
  uint64_t log_end = 0;

  /// The first few that are still to be applied.
  std::vector<Entry> queue;
  size_t replicas = 1;
  size_t active_replicas = 1;
  std::string problem;
};

/// Keeps the replicated tables of a catalog equal to those of other servers; docs/architecture.md says how. On a server
/// that is alone it leaves them to the store. Thread-safe.
class Replication {
 public:
  /// Requires: nothing uses the catalog's store yet.
  Replication(Catalog& catalog, const ClusterConfig& config, Coordinator& coordinator);
  ~Replication();
  Replication(const Replication&) = delete;
  Replication& operator=(const Replication&) = delete;

  /// While it lives, the replicas listen to their peers and follow their logs.
  class Running {
   public:
    /// `on_change` is called when a table gets another definition or another leader.
    Running(Replication& replication, MergeScheduler& merges, std::function<void()> on_change);
    ~Running();
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;

   private:
    Replication& replication_;
  };

  /// Throws unless a table that is about to be created can become a replica. Returns whether its path is in use.
  bool check_new(const Table& table, bool has_rows);

  /// Has the tables that have come join their replicas, and those that have gone leave them.
  void follow_catalog();

  // The rest do nothing for a table that is not replicated, or if the server is alone.

  /// Throws if the table has yet to get its rows from another replica.
  void check_readable(const Table& table, const Snapshot& state) const;

  /// Whether it is active and not known to be behind.
  [[nodiscard]] bool is_ready(const Table& table) const;

  /// Throws if it is read-only, or if the server is alone and `quorum` asks for others.
  void check_writable(const Table& table, uint64_t quorum);

  /// Returns when the table has all that any replica had acknowledged before the call. Throws if that takes too long.
  void catch_up(const Table& table, std::chrono::seconds patience, QueryControl& control);

  /// Starts the table's log anew from what this replica has. Requires that no other replica is left.
  void restore(const Table& table);

  /// Forgets a replica that is not running. Returns false if the table has none of this name.
  bool drop_replica(const Table& table, const std::string& name);

  /// Has those tables checked and repaired that have a part which `error` calls damaged.
  void repair_parts_named_in(const Error& error);

  /// Requires: the table is replicated. Asks ZooKeeper.
  [[nodiscard]] ReplicaStatus status(const Table& table) const;
  [[nodiscard]] size_t read_only_replicas() const;

  /// The bytes that have gone to other replicas, or come from them, on connections of this server's making.
  [[nodiscard]] uint64_t traffic() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace stoa
