#include <algorithm>

#include "engine/partitioner.h"
#include "engine/statements.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

using PartitionKind = sql::PartitionRef::Kind;

/// The string after PARTITION ID or PART.
std::string name_in(const sql::PartitionRef& partition, StatementContext& context) {
  const ExpressionPtr name = bind_expression(*partition.expr, {}, context.bind());
  if (!name->type.is_string() || name->type.nullable()) {
    throw Error(ErrorCode::bad_arguments, "A part or a partition's id is named by a string");
  }
  return evaluate_once(name).text();
}

std::string id_of_value(const sql::ExprPtr& expr, const Table& table, StatementContext& context) {
  const Partitioner partitioner(table, context.settings());
  const std::span<const Type> types = partitioner.key_type().children();
  // The text of a time means what it does in system.parts, whatever the session's zone.
  const BindContext bind{context.settings(), *table.zone, context.bind().database, context.bind().now_ns};

  std::vector<ExpressionPtr> members;
  for (const sql::ExprPtr& member : key_members(expr)) members.push_back(bind_expression(*member, {}, bind, &context));
  if (members.size() == 1 && types.size() > 1 && members[0]->type.id() == TypeId::tuple) {
    const Type tuple = members[0]->type;
    const Value values = evaluate_once(members[0]);
    members.clear();
    for (const Type& type : tuple.children()) members.push_back(make_constant(values.list()[members.size()], type));
  }
  if (members.size() != types.size()) {
    throw Error(ErrorCode::invalid_partition_value, "The partition is given by {} values, but the table's key has {}",
                members.size(), types.size());
  }
  Value::List key;
  for (size_t i = 0; i < types.size(); ++i) {
    if (evaluate_once(members[i]).is_null() && !types[i].nullable()) {
      throw Error(ErrorCode::invalid_partition_value, "The partition key cannot be NULL");
    }
    key.push_back(evaluate_once(make_conversion(members[i], types[i], Conversion::store, bind)));
  }
  return partitioner.id_of(key);
}

std::string partition_id(const sql::PartitionRef& partition, const Table& table, StatementContext& context) {
  return partition.kind == PartitionKind::id ? name_in(partition, context)
                                             : id_of_value(partition.expr, table, context);
}

void drop_part(const std::string& name, const Table& table, StatementContext& context) {
  for (const StoredPartPtr& part : context.parts_of(table).all()) {
    if (part->part->name() == name && context.store_of(table).try_replace(table.id, {&part, 1}, std::nullopt)) return;
  }
  throw Error(ErrorCode::no_such_data_part, "The table has no part {}", stoa::quoted(name))
      .with_hint("It may have been merged: see system.parts.");
}

}  // namespace

void run(const sql::Truncate& truncate, StatementContext& context) {
  if (!context.find_temporary(truncate.name)) {
    if (truncate.if_exists && (truncate.temporary || !context.view().find_table(context.qualify(truncate.name)))) {
      return;
    }
    if (truncate.temporary) {
      throw Error(ErrorCode::unknown_table, "Temporary table {} does not exist", quoted_name(truncate.name.table));
    }
  }
  const TablePtr table = context.stored_table(truncate.name);
  context.store_of(*table).commit({.truncated = {table->id}});
}

void run(const sql::Alter& alter, StatementContext& context) {
  const TablePtr table = context.stored_table(alter.name);
  Edit edit;
  for (const sql::AlterCommand& command : alter.commands) {
    const sql::PartitionRef& partition = std::get<sql::DropPartition>(command).partition;
    if (partition.kind == PartitionKind::part) {
      if (alter.commands.size() > 1) throw Error(ErrorCode::not_implemented, "DROP PART needs an ALTER of its own");
      return drop_part(name_in(partition, context), *table, context);
    }
    if (partition.kind == PartitionKind::all) {
      edit.truncated.push_back(table->id);
    } else {
      edit.dropped.push_back({table->id, partition_id(partition, *table, context)});
    }
  }
  context.store_of(*table).commit(edit);
}

void run(const sql::Optimize& optimize, StatementContext& context) {
  if (optimize.deduplicate || optimize.cleanup) {
    throw Error(ErrorCode::not_implemented, "OPTIMIZE with DEDUPLICATE or CLEANUP is not supported");
  }
  const TablePtr table = context.stored_table(optimize.name);
  if (table->temporary) throw Error(ErrorCode::not_implemented, "The parts of a temporary table are not merged");
  std::vector<std::string> partitions;
  if (optimize.partition && optimize.partition->kind != PartitionKind::all) {
    partitions.push_back(partition_id(*optimize.partition, *table, context));
  } else {
    context.view().parts(*table).partitions.for_each(
        [&](const std::string& id, const PartitionParts&) { partitions.push_back(id); });
  }
  // Otherwise the merged parts would stay on disk until the last partition is done.
  context.release_snapshot();
  for (const std::string& id : partitions) {
    context.merges().optimize({table->id, id}, context.resources().workers, context.resources().control);
  }
}

void run(const sql::System& system, StatementContext& context) {
  if (system.kind != sql::System::Kind::stop_merges && system.kind != sql::System::Kind::start_merges) {
    return reload_dictionaries(system, context);
  }
  std::vector<TableId> tables;
  if (system.table) {
    if (const TablePtr table = context.stored_table(*system.table); !table->temporary) tables.push_back(table->id);
  } else {
    for (const NamedTable& named : context.view().stored_tables()) tables.push_back(named.table->id);
  }
  for (const TableId table : tables) {
    system.kind == sql::System::Kind::stop_merges ? context.merges().stop(table) : context.merges().start(table);
  }
}

}  // namespace stoa
