#include "cli/config_cluster.h"

#include <algorithm>

#include "stoa/base/text.h"
#include "stoa/network/connection.h"

namespace stoa {
namespace {

uint64_t number_or(const Element& parent, std::string_view name, uint64_t otherwise, uint64_t least, uint64_t most) {
  return parent.value_of(name).empty() ? otherwise : parent.find(name)->number(least, most);
}

std::string required_value(const Element& parent, std::string_view name) {
  std::string value = parent.value_of(name);
  if (value.empty()) throw parent.invalid(fmt::format("needs <{}>", name));
  return value;
}

ZooKeeperConfig zookeeper_of(const Element& element) {
  element.allow_only(
      "node session_timeout_ms operation_timeout_ms connection_timeout_ms root identity use_compression "
      "zookeeper_load_balancing fallback_session_lifetime prefer_local_availability_zone");
  ZooKeeperConfig config{.root = element.value_of("root"), .identity = element.value_of("identity")};
  while (config.root.ends_with('/')) config.root.pop_back();
  if (!config.root.empty() && !config.root.starts_with('/'))
    throw element.find("root")->invalid("must start with a slash");
  config.session_timeout = std::chrono::milliseconds(
      number_or(element, "session_timeout_ms", config.session_timeout.count(), 100, 3'600'000));
  for (const Element& node : element.all("node")) {
    node.allow_only("host port secure");
    if (node.flag_of("secure")) throw node.find("secure")->unsupported("is not supported for ZooKeeper");
    config.servers.push_back(
        fmt::format("{}:{}", required_value(node, "host"), number_or(node, "port", 2181, 1, UINT16_MAX)));
  }
  if (config.servers.empty()) throw element.invalid("needs a <node>");
  return config;
}

InterserverConfig interserver_of(const Element& root, const TlsContextPtr& tls) {
  const bool is_secure = !root.value_of("interserver_https_port").empty();
  const std::string prefix = is_secure ? "interserver_https_" : "interserver_http_";
  InterserverConfig config{
      .endpoint = {.port = static_cast<uint16_t>(number_or(root, prefix + "port", 9009, 1, UINT16_MAX)),
                   .tls = is_secure ? tls : nullptr}};
  std::vector<std::string>& hosts = config.endpoint.hosts;
  for (const Element& host :
       root.all(root.find("interserver_listen_host") != nullptr ? "interserver_listen_host" : "listen_host"))
    hosts.push_back(host.value());
  config.endpoint.skips_missing_hosts = root.flag_of("listen_try") || hosts.empty();
  if (hosts.empty()) hosts = {"::1", "127.0.0.1"};
  const auto is_loopback = [](const std::string& host) {
    return host == "::1" || host == "localhost" || host.starts_with("127.");
  };
  config.host = root.value_of(prefix + "host", std::ranges::all_of(hosts, is_loopback) ? hosts.back() : host_name());
  if (const Element* credentials = root.find("interserver_http_credentials")) {
    credentials->allow_only("user password");
    config.credentials = credentials->value_of("user") + ':' + credentials->value_of("password");
  }
  return config;
}

ShardReplica shard_replica_of(const Element& element, const ClusterConfig& config) {
  const bool is_secure = element.flag_of("secure");
  const uint16_t own_port = is_secure ? config.secure_port : config.plain_port;
  ShardReplica replica{.address = {.host = required_value(element, "host"),
                                   .port = static_cast<uint16_t>(number_or(element, "port",
                                                                           own_port != 0 ? own_port
                                                                           : is_secure   ? 9440
                                                                                         : 9000,
                                                                           1, UINT16_MAX)),
                                   .user = element.value_of("user", "default"),
                                   .password = element.value_of("password"),
                                   .tls = is_secure ? make_client_tls(config.tls) : nullptr},
                       .default_database = element.value_of("default_database")};
  replica.is_local = config.is_this_server(replica.address.host, replica.address.port);
  return replica;
}

ClusterPtr cluster_of(const Element& element, const ClusterConfig& config) {
  constexpr std::string_view of_replica = "host port user password secure default_database compression priority";
  element.allow_only("shard node secret allow_distributed_ddl_queries");
  if (!element.flag_of("allow_distributed_ddl_queries", true))
    throw element.find("allow_distributed_ddl_queries")->unsupported("is supported only as true");
  ClusterDefinition cluster{.name = element.name, .secret = element.value_of("secret")};
  for (const Element& child : element.children) {
    if (child.name != "shard" && child.name != "node") continue;
    Shard& shard = cluster.shards.emplace_back(Shard{.weight = number_or(child, "weight", 1, 0, UINT32_MAX),
                                                     .replicates_itself = child.flag_of("internal_replication")});
    child.allow_only(child.name == "node" ? fmt::format("{} weight", of_replica)
                                          : "replica weight internal_replication name");
    if (child.name == "node") shard.replicas.push_back(shard_replica_of(child, config));
    for (const Element& replica : child.all("replica")) {
      replica.allow_only(of_replica);
      shard.replicas.push_back(shard_replica_of(replica, config));
    }
    if (shard.replicas.empty()) throw child.invalid("needs a <replica>");
  }
  if (cluster.shards.empty()) throw element.invalid("needs a <shard>");
  return std::make_shared<const ClusterDefinition>(std::move(cluster));
}

/// `outer` is what holds where the element says nothing.
S3Config::Endpoint s3_endpoint_of(const Element& element, S3Config::Endpoint outer) {
  if (!element.value_of("access_key_id").empty()) {
    outer.credentials = {element.value_of("access_key_id"), required_value(element, "secret_access_key"),
                         element.value_of("session_token")};
  }
  if (element.flag_of("no_sign_request")) outer.credentials.emplace();
  outer.region = element.value_of("region", outer.region);
  outer.uses_environment = element.flag_of("use_environment_credentials", outer.uses_environment);
  return outer;
}

S3Config s3_of(const Element& element) {
  const std::string options =
      "access_key_id secret_access_key session_token no_sign_request region use_environment_credentials";
  S3Config config{{s3_endpoint_of(element, {})}};
  for (const Element& child : element.children) {
    if (child.children.empty() && !std::ranges::contains(words_of(options), child.name)) throw child.unknown(options);
    if (child.children.empty()) continue;
    child.allow_only(options + " endpoint");
    config.endpoints.push_back(s3_endpoint_of(child, config.endpoints.front()));
    config.endpoints.back().prefix = required_value(child, "endpoint");
  }
  return config;
}

void read_kafka(const Element& element, std::map<std::string, std::string>& properties) {
  for (const Element& child : element.children) {
    if (child.name == "producer" || child.name == "consumer") continue;
    if (!child.children.empty()) throw child.unsupported("is not supported: properties hold for all topics");
    std::string name = child.name;
    if (name != "log_level") std::ranges::replace(name, '_', '.');
    properties[name] = child.value();
  }
  for (const Element& consumer : element.all("consumer")) read_kafka(consumer, properties);
}

}  // namespace

ClusterConfig cluster_config_of(const Element& root, std::span<const Endpoint> native, const TlsContextPtr& tls) {
  ClusterConfig config;
  for (const Endpoint& endpoint : native) (endpoint.tls ? config.secure_port : config.plain_port) = endpoint.port;
  config.tls = {.checks_server = to_lower(root.value_of("openSSL.client.verificationMode")) != "none",
                .authorities = root.value_of("openSSL.client.caConfig")};
  if (const Element* zookeeper = root.find("zookeeper"); zookeeper != nullptr && !zookeeper->empty()) {
    config.zookeeper = zookeeper_of(*zookeeper);
    config.interserver = interserver_of(root, tls);
  }
  config.default_replica_path = root.value_of("default_replica_path", config.default_replica_path);
  config.default_replica_name = root.value_of("default_replica_name", config.default_replica_name);
  config.task_queue_path = root.value_of("distributed_ddl.path", config.task_queue_path);
  while (config.task_queue_path.ends_with('/')) config.task_queue_path.pop_back();
  if (!config.task_queue_path.starts_with('/'))
    throw root.find("distributed_ddl.path")->invalid("must start with a slash");
  for (const Element& macros : root.all("macros")) {
    for (const Element& macro : macros.children) config.macros[macro.name] = macro.value();
  }
  for (const Element& servers : root.all("remote_servers")) {
    for (const Element& cluster : servers.children) config.clusters.push_back(cluster_of(cluster, config));
  }
  if (const Element* s3 = root.find("s3")) config.s3 = s3_of(*s3);
  if (const Element* kafka = root.find("kafka")) read_kafka(*kafka, config.kafka);
  return config;
}

}  // namespace stoa
