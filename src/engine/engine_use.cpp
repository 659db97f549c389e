#include "engine/engine_use.h"

#include <re2/re2.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

#include "engine/table_change.h"
#include "stoa/planner/input.h"
#include "stoa/planner/remote_call.h"

namespace stoa {
namespace {

/// The same on all hosts of a statement with ON CLUSTER.
std::string table_uuid(const EntryKey& name, StatementContext& context) {
  if (const ClusterTask* task = context.io().task) {
    return to_string(boost::uuids::name_generator_sha1(boost::uuids::ns::oid())(task->seed + full_name(name)));
  }
  if (context.cluster_config().is_alone()) return to_string(boost::uuids::random_generator()());
  throw Error(ErrorCode::bad_arguments, "A path with {{uuid}} would be another on each replica")
      .with_hint(
          "Create the table ON CLUSTER, or give the path and the replica's name as the engine's first arguments.");
}

void complete_replica_name(sql::NamedCall& engine, const EntryKey& name, StatementContext& context) {
  const ClusterConfig& config = context.cluster_config();
  ReplicaName replica = ReplicaName::of(engine);
  if (replica.path.empty()) replica = {config.default_replica_path, config.default_replica_name};
  // These must not change when the table is renamed.
  for (std::string* text : {&replica.path, &replica.name}) {
    if (text->contains("{uuid}")) boost::replace_all(*text, "{uuid}", table_uuid(name, context));
    boost::replace_all(*text, "{database}", name.database);
    boost::replace_all(*text, "{table}", name.name);
  }
  engine = replica.put_into(without_replication(engine));
}

/// A string or a bare word.
std::string engine_argument(const sql::Expr& argument, StatementContext& context) {
  if (const auto* word = argument.as<sql::Identifier>()) return word->full_name();
  const ExpressionPtr bound = bind_expression(argument, {}, context.bind(), &context);
  if (std::optional<std::string> text = evaluate_text(bound)) return std::move(*text);
  throw Error(ErrorCode::bad_arguments, "The engine takes a string in place of {}", to_string(*bound));
}

void make_literals(std::span<sql::ExprPtr> arguments, StatementContext& context) {
  for (sql::ExprPtr& argument : arguments)
    argument = sql::make_literal(sql::Literal::Kind::string, engine_argument(*argument, context));
}

void add_remote_columns(sql::CreateTable& create, StatementContext& context) {
  const DistributedTarget target = DistributedTarget::of(create.storage);
  context.check_source("REMOTE");
  const RemoteTable remote{context.cluster_config().cluster(target.cluster), target.table};
  if (remote.cluster->is_only_local()) {
    context.access().require("SHOW COLUMNS", {context.qualify(target.table).database, target.table.table});
    create.columns = context.table(target.table)->definition().columns;
    for (sql::ColumnDefinition& column : create.columns) column.ttl = nullptr;
    return;
  }
  for (const TableColumn& column : describe_remote(remote, context.plan_context())) {
    if (column.is_ordinary()) create.columns.push_back({.name = column.name, .type = column.type.name()});
  }
}

}  // namespace

void complete_engine(sql::CreateTable& create, const EntryKey& name, StatementContext& context) {
  if (!create.storage.engine) return;
  sql::NamedCall& engine = *create.storage.engine;
  const bool is_tree = is_replicated(create.storage) && engine.name.ends_with("MergeTree");
  if (!is_tree && engine.name != "Distributed" && engine.name != "Kafka") return;
  if (create.temporary)
    throw Error(ErrorCode::incorrect_query, "A temporary table cannot have the engine {}", engine.name);
  if (is_tree) return complete_replica_name(engine, name, context);
  make_literals(
      std::span(engine.arguments).first(std::min<size_t>(engine.arguments.size(), engine.name == "Kafka" ? 4 : 3)),
      context);
  if (engine.name == "Kafka") return;
  // Without a database the table would be another for each reader.
  if (DistributedTarget::of(create.storage).table.database.empty()) {
    const ClusterPtr cluster = context.cluster_config().cluster(DistributedTarget::of(create.storage).cluster);
    if (cluster->shards[0].replicas[0].default_database.empty())
      engine.arguments[1] = sql::make_literal(sql::Literal::Kind::string, name.database);
  }
  if (create.columns.empty()) add_remote_columns(create, context);
}

sql::NamedCall engine_for_copy(const Table& model) {
  if (!model.replica) return model.storage.engine.value();
  ReplicaName replica = *model.replica;
  RE2::Replace(&replica.path, "[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}", "{uuid}");
  return replica.put_into(without_replication(model.storage.engine.value()));
}

void check_engine_use(const Table& table, StatementContext& context) {
  if (table.kafka) KafkaFeeds::check(table, context.cluster_config());
  if (!table.distributed) return;
  std::ignore = context.remote_table(table);
  if (!table.distributed->sharding_key) return;
  std::ignore = bind_sharding_key(*table.distributed->sharding_key, stored_schema(table), context.plan_context());
}

void check_new_table(const Table& table, bool has_rows, StatementContext& context) {
  if (table.distributed) context.check_source("REMOTE");
  if (table.kafka) context.check_source("KAFKA");
  if (has_rows) require_own_rows(table);
  if (has_rows && table.replica && context.io().task != nullptr) {
    throw Error(ErrorCode::not_implemented, "Each host would fill the replicated table with rows of its own")
        .with_hint("Create it empty, and insert the rows on one replica.");
  }
  check_engine_use(table, context);
  Replication& replication = context.session().engine.replication;
  // Whoever names the path of a table gets its rows, and can change them.
  if (replication.check_new(table, has_rows)) context.access().require("CLUSTER");
}

}  // namespace stoa
