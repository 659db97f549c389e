#include "planner/remote/remote_table.h"

#include <numeric>
#include <ranges>
#include <set>

#include "planner/remote/shard_select.h"
#include "planner/steps.h"
#include "planner/table_arguments.h"
#include "stoa/base/text.h"
#include "stoa/planner/chosen_columns.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

constexpr std::string_view shard_number_name = "_shard_num";

/// For the order of joins: what lies on shards is likely to be the largest input.
constexpr uint64_t expected_remote_rows = 1'000'000'000;

sql::ExprPtr value_on_shard(const TableColumn& column, std::span<const TableColumn> all) {
  if (column.default_kind != DefaultKind::alias) return sql::make_identifier(column.name);
  return sql::replace_identifiers(column.default_expr, [&](const sql::Identifier& name) {
    const auto other = std::ranges::find(all, name.full_name(), &TableColumn::name);
    return other == all.end() ? nullptr : value_on_shard(*other, all);
  });
}

std::vector<ShardColumn> shard_columns(const RemoteTable& table, const Settings& settings) {
  std::vector<ShardColumn> columns;
  for (const TableColumn& column : table.columns) {
    if (column.default_kind == DefaultKind::ephemeral) continue;
    const bool is_included = column.default_kind == DefaultKind::alias ? settings.asterisk_include_alias_columns
                                                                       : settings.asterisk_include_materialized_columns;
    columns.push_back(
        {{column.name, column.type}, value_on_shard(column, table.columns), column.is_ordinary() || is_included});
  }
  const Type text = Type(TypeId::string).with_low_cardinality();
  for (const Field& field :
       {Field{std::string(shard_number_name), TypeId::uint32}, Field{"_part", text}, Field{"_partition_id", text}}) {
    if (std::ranges::contains(table.columns, field.name, &TableColumn::name)) continue;
    columns.push_back(
        {field, field.name == shard_number_name ? nullptr : sql::make_identifier(field.name), false, true});
  }
  return columns;
}

bool is_served_here(const RemoteTable& table, const Scope& scope) {
  const std::vector<Shard>& shards = table.cluster->shards;
  if (shards.size() > 1 || std::ranges::none_of(shards[0].replicas, &ShardReplica::is_local)) return false;
  const auto* name = std::get_if<sql::TableName>(&table.source);
  return name == nullptr || shards[0].replicas.size() == 1 || scope.environment->can_serve(*name);
}

/// Those in which the shards look for the table.
std::set<std::string> databases_of(const sql::TableName& name, const ClusterDefinition& cluster,
                                   const BindContext& context) {
  if (!name.database.empty()) return {name.database};
  std::set<std::string> databases;
  for (const Shard& shard : cluster.shards) {
    for (const ShardReplica& replica : shard.replicas)
      databases.insert(replica.default_database.empty() ? context.database : replica.default_database);
  }
  return databases;
}

Relation open_remote(RemoteRead read, const Scope& scope) {
  ++scope.environment->read_counts().unshared;
  read.columns = shard_columns(read.table, scope.bind.settings);
  // Only a table that is stored has parts, and one that is read here is opened with all its columns.
  if (read.is_here)
    std::erase_if(read.columns, [](const ShardColumn& column) { return column.is_virtual && column.value; });
  Relation relation = read.open(read.columns, scope);
  relation.remote = std::make_shared<const RemoteRead>(std::move(read));
  return relation;
}

}  // namespace

Scope bare_scope(const Scope& scope, const BindContext& context) {
  return {.bind = context, .environment = scope.environment, .selects_left = scope.selects_left, .depth = scope.depth};
}

sql::QueryPtr RemoteRead::rows_query(std::span<const ShardColumn> chosen, size_t shard) const {
  sql::Select select{.from = sql::TableExpr{.source = table.source,
                                            .final = written.final,
                                            .sample = written.sample,
                                            .sample_offset = written.sample_offset}};
  const sql::ExprPtr number = sql::make_literal(sql::Literal::Kind::integer, std::to_string(shard + 1));
  for (const ShardColumn& column : chosen) select.columns.push_back(column.value ? column.value : number);
  return std::make_shared<const sql::Query>(std::move(select));
}

Relation RemoteRead::open(std::vector<ShardColumn> chosen, const Scope& scope) const {
  if (is_here) {
    const Scope bare = bare_scope(scope, scope.bind);
    return relation_with(plan_subquery(*rows_query(chosen, 0), bare), chosen, scope.bind);
  }
  Schema schema;
  for (const ShardColumn& column : chosen) schema.push_back(column.field);
  auto queries = [read = *this, chosen, zone = &scope.bind.zone, user = scope.bind.user,
                  now_ns = scope.bind.now_ns](std::span<const size_t> places) {
    ShardSelect request{.zone = zone->name(), .user = user, .now_ns = now_ns};
    for (const size_t place : places) {
      request.wanted.push_back(request.columns.size());
      request.columns.push_back({chosen[place].field, chosen[place].value});
    }
    if (places.empty()) request.columns.push_back({{"dummy", TypeId::uint32}});
    std::vector<ShardQuery> all;
    for (size_t shard = 0; shard < read.table.cluster->shards.size(); ++shard) {
      all.push_back({shard, request.text({.columns = {sql::make_expr(sql::Asterisk{})}},
                                         read.rows_query(request.columns, shard))});
    }
    return all;
  };
  return relation_with(read_from_shards(table.cluster, std::move(schema), {}, std::move(queries), scope), chosen,
                       scope.bind);
}

Relation relation_with(Plan plan, std::span<const ShardColumn> columns, const BindContext& context) {
  const auto schema = columns | std::views::transform(&ShardColumn::field) | std::ranges::to<Schema>();
  if (plan.schema.size() != schema.size())
    throw Error(ErrorCode::number_of_columns_doesnt_match, "A shard's query gives other columns than it names");
  Relation relation =
      Relation::of(plan.schema == schema ? std::move(plan) : convert_columns(std::move(plan), schema, context));
  for (size_t i = 0; i < columns.size(); ++i) {
    relation.columns[i].in_asterisk = columns[i].in_asterisk;
    relation.columns[i].is_virtual = columns[i].is_virtual;
  }
  return relation;
}

Plan read_from_shards(const ClusterPtr& cluster, Schema schema, std::vector<SentTable> tables,
                      std::function<std::vector<ShardQuery>(std::span<const size_t>)> queries, const Scope& scope) {
  ChosenColumns reader{.columns = std::vector<size_t>(schema.size())};
  std::ranges::iota(reader.columns, 0);
  reader.open = [=, tables = std::move(tables), queries = std::move(queries),
                 caller = scope.environment->shard_caller(scope.bind)](std::span<const size_t> places,
                                                                       QueryControl& control) {
    Schema wanted;
    for (const size_t place : places) wanted.push_back(schema[place]);
    return query_shards(cluster, queries(places), tables, std::move(wanted), caller, control);
  };
  const std::string name =
      fmt::format("{} shards{}{}", cluster->shards.size(), cluster->name.empty() ? "" : " of ", cluster->name);
  return plan_of({std::move(schema),
                  {.name = name, .open = std::move(reader), .expected_rows = expected_remote_rows, .is_remote = true}});
}

Relation open_distributed(RemoteTable table, const sql::TableExpr& written, TableLimits& limits, const Scope& scope) {
  const bool is_here = is_served_here(table, scope);
  if (!is_here && table.cluster->secret.empty()) {
    // The shards know only the cluster's user, so this one's rights on their table are seen to here.
    const auto& name = std::get<sql::TableName>(table.source);
    for (const std::string& database : databases_of(name, *table.cluster, scope.bind)) {
      const TableLimits further = scope.environment->limits_of({database, name.table});
      limits.filters.append_range(further.filters);
      if (!further.refusal) continue;
      limits.refusal = [first = limits.refusal, second = further.refusal](const std::string& column) {
        return (first ? first(column) : std::nullopt).or_else([&] { return second(column); });
      };
    }
  }
  return open_remote({.table = std::move(table), .written = written, .limits = limits, .is_here = is_here}, scope);
}

Relation open_remote_function(const sql::TableExpr& written, const Scope& scope) {
  const auto& function = std::get<sql::TableFunction>(written.source);
  scope.environment->check_source("REMOTE");
  RemoteRead read{.table = remote_call(function, text_reader(function, scope), scope.environment->cluster_config()),
                  .written = written};
  read.is_here = is_served_here(read.table, scope);
  if (read.is_here) {
    const Scope bare = bare_scope(scope, scope.bind);
    for (const SourceColumn& column : open_relation({.source = read.table.source}, bare).columns) {
      if (column.is_virtual || column.refusal) continue;
      read.table.columns.push_back(
          {.name = column.name,
           .type = column.type,
           .default_kind = column.in_asterisk ? DefaultKind::none : DefaultKind::materialized});
    }
  } else {
    read.table.columns = describe_remote(read.table, {scope.bind, *scope.environment});
  }
  return open_remote(std::move(read), scope);
}

ExpressionPtr bind_macro(std::span<const ExpressionPtr> arguments, QueryEnvironment& environment) {
  if (arguments.size() != 1 || arguments[0]->kind != Expression::Kind::constant || !arguments[0]->type.is_string() ||
      arguments[0]->value.is_null()) {
    throw Error(ErrorCode::illegal_type_of_argument, "getMacro takes one constant string");
  }
  const auto& macros = environment.cluster_config().macros;
  const auto found = macros.find(arguments[0]->value.text());
  if (found != macros.end()) return make_constant(found->second, TypeId::string);
  throw Error(ErrorCode::no_elements_in_config, "There is no macro {} in <macros>",
              quoted_text(arguments[0]->value.text()));
}

}  // namespace stoa
