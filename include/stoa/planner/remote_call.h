#pragma once

#include <array>

#include "stoa/planner/url_call.h"

namespace stoa {

inline constexpr auto remote_functions =
    std::to_array<std::string_view>({"cluster", "clusterAllReplicas", "remote", "remoteSecure"});

[[nodiscard]] bool is_remote_function(std::string_view name);

/// What a call of one of those stands for, but for its columns.
[[nodiscard]] RemoteTable remote_call(const sql::TableFunction& function, const TextReader& text_of,
                                      const ClusterConfig& config);

/// Those that the table has on its first shard.
[[nodiscard]] std::vector<TableColumn> describe_remote(const RemoteTable& table, const PlanContext& context);

/// The number, a UInt64, that ClusterDefinition::shard_of() takes.
[[nodiscard]] ExpressionPtr bind_sharding_key(const sql::Expr& key, const Schema& columns, const PlanContext& context);

}  // namespace stoa
