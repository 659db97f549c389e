#pragma once

#include "cluster/idle_links.h"
#include "stoa/cluster/shards.h"
#include "stoa/columns/value_text.h"
#include "stoa/network/native_link.h"

namespace stoa {

struct ShardConnections::State {
  struct Failures {
    uint64_t count = 0;
    std::chrono::steady_clock::time_point last;
  };

  IdleLinks<native::Link> idle;
  std::atomic<uint64_t> traffic = 0;
  std::mutex mutex;
  std::map<std::string, Failures> failures;
  std::atomic<size_t> rotation = 0;
};

/// One statement on one replica of a shard. For one thread.
class ShardCall {
 public:
  /// All that it is given must outlive it. It tries `replicas`, which are some of the shard's, in the best order.
  ShardCall(const ClusterDefinition& cluster, size_t shard, std::span<const ShardReplica> replicas, std::string sql,
            std::span<const SentTable> tables, const ShardCaller& caller, QueryControl& control);
  ~ShardCall();
  ShardCall(const ShardCall&) = delete;
  ShardCall& operator=(const ShardCall&) = delete;

  /// Sends the statement to the next replica that takes it. Throws all_connection_tries_failed.
  void start();

  /// Whether receive() has something to take. Fails over or throws if the replica has been silent for too long.
  [[nodiscard]] bool is_ready();

  /// Takes one packet, and returns it if it is a block. Until pin(), a replica that fails is replaced by the next.
  std::optional<NativeBlock> receive();

  /// Waits for the next block, or else the end.
  std::optional<NativeBlock> await_block();
  void pin() { is_pinned_ = true; }
  void send(const Schema& schema, const Batch& rows);

  [[nodiscard]] bool has_ended() const { return !link_; }
  [[nodiscard]] const Connection& connection() const { return link_->connection; }

  /// Such as "Shard 2 (db3:9000)".
  [[nodiscard]] std::string name() const;

 private:
  void connect();
  void send_statement();
  std::optional<NativeBlock> take_packet();

  /// Goes on with the next replica, or throws.
  void fail(const Error& error);
  void give_up_replica(const Error& error);
  void release(bool is_reusable);

  const ClusterDefinition& cluster_;
  size_t shard_;
  std::string sql_;
  std::span<const SentTable> tables_;
  const ShardCaller& caller_;
  QueryControl& control_;
  ShardConnections::State& connections_;

  /// The current one is the last.
  std::vector<const ShardReplica*> untried_;
  std::string causes_;
  std::string key_;
  std::unique_ptr<native::Link> link_;
  std::chrono::steady_clock::time_point last_heard_;
  bool is_pinned_ = false;
};

}  // namespace stoa
