#include "stoa/planner/remote_call.h"

#include <re2/re2.h>

#include <ranges>

#include "stoa/base/text.h"
#include "stoa/planner/path_pattern.h"
#include "stoa/planner/table_function_names.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

constexpr size_t most_addresses = 1000;

/// Splits at each `separator` that is outside braces.
std::vector<std::string> outer_pieces(std::string_view text, char separator) {
  std::vector<std::string> pieces(1);
  for (bool is_inside = false; const char c : text) {
    is_inside = c == '{' || (is_inside && c != '}');
    c == separator && !is_inside ? void(pieces.emplace_back()) : pieces.back().push_back(c);
  }
  return pieces;
}

/// For each shard, its replicas. Commas and ranges stand between shards, and `|` between replicas.
std::vector<std::vector<std::string>> listed_addresses(std::string_view text) {
  std::vector<std::vector<std::string>> shards;
  size_t count = 0;
  for (std::string piece : outer_pieces(text, ',')) {
    std::erase(piece, ' ');
    RE2::GlobalReplace(&piece, R"(\{([^{}]*\|[^{}]*)\})", R"(<\1>)");
    for (std::string shard : without_braces(piece)) {
      RE2::GlobalReplace(&shard, "<([^>]*)>", R"({\1})");
      std::vector<std::string>& replicas = shards.emplace_back();
      for (std::string pattern : outer_pieces(shard, '|')) {
        std::ranges::replace(pattern, '|', ',');
        replicas.append_range(without_braces(pattern));
      }
      count += replicas.size();
      if (count > most_addresses)
        throw Error(ErrorCode::bad_arguments, "There are more than {} addresses", most_addresses);
    }
  }
  return shards;
}

/// Without a `user`, this server is read with the caller's own rights.
ClusterPtr cluster_at(std::string_view addresses, bool is_secure, const std::optional<std::string>& user,
                      const std::string& password, const ClusterConfig& config) {
  const uint16_t own_port = is_secure ? config.secure_port : config.plain_port;
  const uint16_t usual_port = own_port != 0 ? own_port : is_secure ? 9440 : 9000;
  const TlsContextPtr tls = is_secure ? make_client_tls(config.tls) : nullptr;
  ClusterDefinition cluster;
  for (const std::vector<std::string>& replicas : listed_addresses(addresses)) {
    Shard& shard = cluster.shards.emplace_back(Shard{.replicates_itself = true});
    for (const std::string& text : replicas) {
      ServerAddress address{.port = usual_port, .user = user.value_or("default"), .password = password, .tls = tls};
      std::string port;
      const bool is_address = RE2::FullMatch(text, R"(\[([\w:.]+)\](?::(\d+))?)", &address.host, &port) ||
                              RE2::FullMatch(text, R"(([\w.\-]+)(?::(\d+))?)", &address.host, &port);
      if (!is_address || (!port.empty() && !RE2::FullMatch(port, "(.*)", &address.port))) {
        throw Error(ErrorCode::bad_arguments, "{} is no address such as host:9000", quoted_text(text));
      }
      const bool is_local = !user && config.is_this_server(address.host, port.empty() ? own_port : address.port);
      shard.replicas.push_back({.address = std::move(address), .is_local = is_local});
    }
  }
  return std::make_shared<const ClusterDefinition>(std::move(cluster));
}

ClusterPtr with_a_shard_for_each_replica(const ClusterDefinition& cluster) {
  ClusterDefinition spread{.name = cluster.name, .secret = cluster.secret};
  for (const Shard& shard : cluster.shards) {
    for (const ShardReplica& replica : shard.replicas) spread.shards.push_back({.replicas = {replica}});
  }
  return std::make_shared<const ClusterDefinition>(std::move(spread));
}

/// Takes one or two of `arguments`.
sql::TableSource take_source(std::span<const sql::ExprPtr>& arguments, const TextReader& text_of) {
  if (arguments.empty()) return sql::TableName{"system", "one"};
  const sql::ExprPtr first = arguments.front();
  arguments = arguments.subspan(1);
  const auto* call = first->as<sql::Function>();
  if (call != nullptr && std::ranges::contains(table_function_names(), call->name))
    return sql::TableFunction{call->name, call->arguments};
  const std::string name = text_of(first);
  if (const size_t dot = name.find('.'); dot != std::string::npos)
    return sql::TableName{name.substr(0, dot), name.substr(dot + 1)};
  if (arguments.empty()) return sql::TableName{.table = name};
  return sql::TableName{name, text_of(std::exchange(arguments, arguments.subspan(1)).front())};
}

}  // namespace

bool is_remote_function(std::string_view name) { return std::ranges::contains(remote_functions, name); }

RemoteTable remote_call(const sql::TableFunction& function, const TextReader& text_of, const ClusterConfig& config) {
  const bool is_named = function.name.starts_with("cluster");
  std::span<const sql::ExprPtr> arguments = function.arguments;
  if (arguments.empty() && !is_named)
    throw Error(ErrorCode::number_of_arguments_doesnt_match, "{} needs an address", function.name);
  const auto take_text = [&] { return text_of(std::exchange(arguments, arguments.subspan(1)).front()); };
  const auto take_string = [&] {
    const auto* literal = arguments.empty() ? nullptr : arguments.front()->as<sql::Literal>();
    const bool is_string = literal != nullptr
                               ? literal->kind == sql::Literal::Kind::string
                               : !arguments.empty() && arguments.front()->as<sql::Parameter>() != nullptr;
    return is_string ? std::optional(take_text()) : std::nullopt;
  };
  const std::string place = arguments.empty() ? "default" : take_text();
  RemoteTable table{.source = take_source(arguments, text_of)};
  if (is_named) {
    table.cluster = config.cluster(place);
    if (function.name == "clusterAllReplicas") table.cluster = with_a_shard_for_each_replica(*table.cluster);
  } else {
    const std::optional<std::string> user = take_string();
    table.cluster = cluster_at(place, function.name == "remoteSecure", user, take_string().value_or(""), config);
  }
  if (arguments.size() > 1)
    throw Error(ErrorCode::number_of_arguments_doesnt_match, "{} has too many arguments", function.name);
  if (!arguments.empty()) table.sharding_key = arguments.front();
  return table;
}

std::vector<TableColumn> describe_remote(const RemoteTable& table, const PlanContext& context) {
  const std::string statement = sql::to_sql(sql::Statement{.node = sql::Describe{table.source}});
  for (size_t shard = 0;; ++shard) {
    std::vector<TableColumn> columns;
    const auto add = [&](const Batch& batch) {
      if (batch.columns.size() < 3)
        throw Error(ErrorCode::incorrect_data, "A shard describes a table in an unknown way");
      for (size_t row = 0; row < batch.rows; ++row) {
        const std::string kind = batch.columns[2].value(row).text();
        if (kind == "EPHEMERAL") continue;
        columns.push_back(
            {.name = batch.columns[0].value(row).text(),
             .type = Type::parse(batch.columns[1].value(row).text()),
             .default_kind = kind.empty() || kind == "DEFAULT" ? DefaultKind::none : DefaultKind::materialized});
      }
    };
    try {
      const auto source = query_shards(table.cluster, {{shard, statement}}, {}, std::nullopt,
                                       context.environment.shard_caller(context.bind), context.environment.control());
      while (Morsel morsel = source->next()) morsel(add);
      return columns;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::all_connection_tries_failed || shard + 1 == table.cluster->shards.size()) throw;
    }
  }
}

ExpressionPtr bind_sharding_key(const sql::Expr& key, const Schema& columns, const PlanContext& context) {
  ExpressionPtr number = bind_expression(key, columns, context.bind, &context.environment);
  if (!number->type.is_integer() || number->type.nullable()) {
    throw Error(ErrorCode::type_mismatch, "The sharding key must be an integer, not {}", number->type.name());
  }
  // As in ClickHouse, a negative number counts as the unsigned one with the same bits.
  const size_t bits = std::min<size_t>(8 * byte_width(number->type.physical()), 64);
  number = make_conversion(std::move(number), Type::parse(fmt::format("UInt{}", bits)), Conversion::cast, context.bind);
  return make_conversion(std::move(number), TypeId::uint64, Conversion::cast, context.bind);
}

}  // namespace stoa
