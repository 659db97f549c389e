#include "stoa/cluster/config.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "cluster/crypto.h"
#include "stoa/base/error.h"
#include "stoa/base/text.h"
#include "stoa/network/connection.h"

namespace stoa {
namespace {

constexpr std::string_view voucher_start = "cluster-voucher:";

/// It allows for clocks that differ.
constexpr int64_t voucher_seconds = 300;

std::string voucher_at(const ClusterDefinition& cluster, const std::string& user, int64_t second) {
  return fmt::format("{}{}:{}", voucher_start, second,
                     in_hex(hmac_sha256(cluster.secret, fmt::format("{}:{}", second, user))));
}

}  // namespace

size_t ClusterDefinition::shard_of(uint64_t key) const {
  uint64_t total = 0;
  for (const Shard& shard : shards) total += shard.weight;
  if (total == 0) throw Error(ErrorCode::bad_arguments, "No shard of the cluster {} has any weight", quoted_name(name));
  size_t shard = 0;
  for (key %= total; key >= shards[shard].weight; ++shard) key -= shards[shard].weight;
  return shard;
}

bool ClusterDefinition::is_only_local() const {
  return shards.size() == 1 && shards[0].replicas.size() == 1 && shards[0].replicas[0].is_local;
}

bool ClusterConfig::is_this_server(const std::string& host, uint16_t port) const {
  return (port == plain_port || port == secure_port) && is_own_host(host);
}

bool ClusterConfig::is_alone() const {
  const auto is_here = [](const Shard& shard) { return std::ranges::all_of(shard.replicas, &ShardReplica::is_local); };
  return !zookeeper && std::ranges::all_of(
                           clusters, [&](const ClusterPtr& one) { return std::ranges::all_of(one->shards, is_here); });
}

ClusterPtr ClusterConfig::cluster(const std::string& name) const {
  const std::string expanded = expand(name);
  const auto found = std::ranges::find(clusters, expanded, &ClusterDefinition::name);
  if (found != clusters.end()) return *found;
  if (!is_alone() && expanded != "default") {
    const auto names = clusters | std::views::transform(&ClusterDefinition::name) | std::ranges::to<std::vector>();
    throw Error(ErrorCode::cluster_doesnt_exist, "There is no cluster {} in <remote_servers>", quoted_text(expanded))
        .with_hint(suggestion(expanded, names));
  }
  if (!is_alone() && !clusters.empty()) {
    throw Error(ErrorCode::cluster_doesnt_exist, "There is no cluster 'default' in <remote_servers>");
  }
  const ShardReplica self{.address = {.port = plain_port}, .is_local = true};
  return std::make_shared<const ClusterDefinition>(expanded, std::vector{Shard{.replicas = {self}}});
}

std::string ClusterConfig::expand(std::string_view text) const {
  std::string expanded;
  for (size_t open = 0, close = 0; (close = text.find('}', open = text.find('{'))) != std::string_view::npos;) {
    const std::string_view name = text.substr(open + 1, close - open - 1);
    const auto found = macros.find(name);
    if (found == macros.end() && !is_alone()) {
      throw Error(ErrorCode::no_elements_in_config, "There is no macro {} in <macros>", quoted_text(name));
    }
    expanded.append(text.substr(0, open))
        .append(found == macros.end() ? text.substr(open, close + 1 - open) : found->second);
    text.remove_prefix(close + 1);
  }
  return expanded.append(text);
}

std::string ClusterConfig::voucher(const ClusterDefinition& cluster, const std::string& user) {
  return voucher_at(cluster, user, std::time(nullptr));
}

bool ClusterConfig::accepts_voucher(const std::string& user, std::string_view password) const {
  if (!password.starts_with(voucher_start)) return false;
  uint32_t second = 0;
  std::from_chars(password.data() + voucher_start.size(), password.data() + password.size(), second);
  return std::abs(std::time(nullptr) - second) <= voucher_seconds &&
         std::ranges::any_of(clusters, [&](const ClusterPtr& one) {
           return !one->secret.empty() && are_same_secret(password, voucher_at(*one, user, second));
         });
}

}  // namespace stoa
