#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stoa/network/endpoint.h"

// What a server is told of other servers.
namespace stoa {

struct ShardReplica {
  ServerAddress address;

  /// For a table that is named without one.
  std::string default_database;

  /// Whether it is this server.
  bool is_local = false;

  /// "host:port".
  [[nodiscard]] std::string name() const { return address.host + ':' + std::to_string(address.port); }
};

struct Shard {
  std::vector<ShardReplica> replicas;
  uint64_t weight = 1;

  /// Whether an insert goes to one replica, instead of to each.
  bool replicates_itself = false;
};

struct ClusterDefinition {
  std::string name;
  std::vector<Shard> shards;

  /// If not empty, its servers let each other act for any user.
  std::string secret;

  /// Throws if no shard has any weight.
  [[nodiscard]] size_t shard_of(uint64_t key) const;

  /// Whether this server is all there is to it.
  [[nodiscard]] bool is_only_local() const;
};

using ClusterPtr = std::shared_ptr<const ClusterDefinition>;

struct ZooKeeperConfig {
  /// Each as "host:port".
  std::vector<std::string> servers;
  std::chrono::milliseconds session_timeout{30'000};

  /// Put before all paths.
  std::string root;

  /// "user:password". If not empty, nobody else can read or change the nodes.
  std::string identity;
};

/// How replicas reach this server for the parts of tables.
struct InterserverConfig {
  Endpoint endpoint;
  std::string host;

  /// If not empty, all replicas need the same.
  std::string credentials;
};

struct S3Credentials {
  /// Empty for requests without a signature.
  std::string key_id;
  std::string secret;
  std::string session_token;
};

struct S3Config {
  struct Endpoint {
    /// It holds for the addresses that start so.
    std::string prefix;
    std::optional<S3Credentials> credentials;
    std::string region;
    bool uses_environment = true;
  };
  std::vector<Endpoint> endpoints;
};

struct ClusterConfig {
  std::optional<ZooKeeperConfig> zookeeper;
  InterserverConfig interserver;
  std::map<std::string, std::string, std::less<>> macros;
  std::vector<ClusterPtr> clusters;
  std::string default_replica_path = "/clickhouse/tables/{uuid}/{shard}";
  std::string default_replica_name = "{replica}";
  std::string task_queue_path = "/clickhouse/task_queue/ddl";

  /// Of this server's native protocol. 0 if it has none.
  uint16_t plain_port = 0;
  uint16_t secure_port = 0;

  /// For connections to other servers.
  TlsClientOptions tls;
  S3Config s3;

  /// Properties of librdkafka, for all tables.
  std::map<std::string, std::string> kafka;

  /// Whether the address is that of this server's native protocol.
  [[nodiscard]] bool is_this_server(const std::string& host, uint16_t port) const;

  /// Whether nothing speaks of any other server, so that this one stands for every cluster.
  [[nodiscard]] bool is_alone() const;

  /// `name` may hold macros. Throws cluster_doesnt_exist.
  [[nodiscard]] ClusterPtr cluster(const std::string& name) const;

  /// `text` with each {macro} replaced. One that is unknown is an error, unless the server is alone.
  [[nodiscard]] std::string expand(std::string_view text) const;

  /// What a server sends in place of the password of `user`, to another that has the same secret for the cluster.
  [[nodiscard]] static std::string voucher(const ClusterDefinition& cluster, const std::string& user);
  [[nodiscard]] bool accepts_voucher(const std::string& user, std::string_view password) const;
};

}  // namespace stoa
