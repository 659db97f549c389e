#include "engine/partitions.h"

#include "engine/loader.h"
#include "engine/partitioner.h"
#include "stoa/base/text.h"
#include "stoa/planner/input.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

using Command = sql::AlterCommand::Kind;
using PartitionKind = sql::PartitionRef::Kind;

/// The string after PARTITION ID or PART.
std::string name_in(const sql::PartitionRef& partition, StatementContext& context) {
  const ExpressionPtr bound = bind_expression(*partition.expr, {}, context.bind());
  if (std::optional<std::string> name = evaluate_text(bound)) return std::move(*name);
  throw Error(ErrorCode::bad_arguments, "A part or a partition's id is named by a string");
}

void check_same_structure(const Table& from, const Table& to) {
  const auto is_same = [](const StoredColumn& a, const StoredColumn& b) {
    return a.name == b.name && a.type == b.type;
  };
  if (!std::ranges::equal(from.layout->columns, to.layout->columns, is_same)) {
    throw Error(ErrorCode::incompatible_columns, "The two tables must store the same columns, in the same order");
  }
  const auto same_key = [](const ExpressionPtr& a, const ExpressionPtr& b) { return same_expression(*a, *b); };
  if (!std::ranges::equal(from.layout->sorting_key, to.layout->sorting_key, same_key) ||
      !std::ranges::equal(from.layout->partition_key, to.layout->partition_key, same_key)) {
    throw Error(ErrorCode::bad_arguments, "The two tables must have the same sorting and partition keys");
  }
}

/// Inserts copies of `parts` of the table `from` into `to`. They feed no view.
void copy_parts(std::span<const StoredPartPtr> parts, const Table& from, const Table& to, TableChange& change) {
  check_same_structure(from, to);
  if (to.temporary != change.table()->temporary)
    throw Error(ErrorCode::not_implemented, "Parts cannot move to or from a temporary table");
  const StatementContext& context = change.context();
  const PartEditor editor(context.store_of(to), *to.layout, context.resources().workers, context.resources().control);
  // Another engine may have left rows apart that this one folds, or signs that it does not take.
  const bool folds_alike =
      to.layout->folding.kind == Folding::Kind::none ||
      sql::to_sql(sql::StorageDefinition{.engine = without_replication(from.storage.engine.value())}) ==
          sql::to_sql(sql::StorageDefinition{.engine = without_replication(to.storage.engine.value())});
  for (const StoredPartPtr& part : parts) {
    PartEditor::Sorter sorter(editor);
    if (!folds_alike) {
      for_each_batch({.layout = from.layout, .parts = {part->part}}, from.layout->all_columns(),
                     context.resources().control, [&](Batch rows) { sorter.add(std::move(rows)); });
    }
    if (const auto written = folds_alike ? editor.rewrite(part->part, *from.layout) : sorter.finish()) {
      change.edit().inserted.push_back({to.id, part->partition, *written, to.layout});
    }
  }
}

std::vector<StoredPartPtr> filtered(std::vector<StoredPartPtr> parts, const PartFilter& filter) {
  std::erase_if(parts, [&](const StoredPartPtr& part) { return filter && !filter(*part); });
  return parts;
}

/// Oldest first, but for those that an earlier command has taken.
std::vector<StoredPartPtr> detached_parts(TableChange& change) {
  std::vector<StoredPartPtr> parts;
  change.context().parts_of(*change.table()).detached.for_each([&](const std::string&, const StoredPartPtr& part) {
    if (std::ranges::count(change.edit().no_longer_detached, part, &PartOf::part) == 0) parts.push_back(part);
  });
  std::ranges::sort(parts, {}, &StoredPart::first_number);
  return parts;
}

std::vector<StoredPartPtr> required(std::vector<StoredPartPtr> parts, const sql::PartitionRef& partition) {
  if (!parts.empty() || partition.kind != PartitionKind::part) return parts;
  throw Error(ErrorCode::no_such_data_part, "The table has no part {}", sql::to_sql(*partition.expr))
      .with_hint("It may have been merged: see system.parts and system.detached_parts.");
}

void attach_part(const StoredPart& part, TableChange& change) {
  const Table& table = *change.table();
  StatementContext& context = change.context();
  const TablePtr lenient = allowing_missing_columns(table);
  const PartEditor editor(context.store_of(table), *lenient->layout, context.resources().workers,
                          context.resources().control);
  const auto written = editor.fits(*part.part) ? std::optional<WrittenPart>(part) : editor.conform(part.part);
  if (!written) return;
  const StoredPartPtr fitted = with_contents(part, *written);
  std::vector<NewPart>& inserted = change.edit().inserted;
  if (change.editor().fits(*fitted->part))
    return inserted.push_back({table.id, part.partition, *written, table.layout});

  // It lacks a column whose default is one such as now(), which only an insert computes.
  sql::Select select;
  std::vector<size_t> columns;
  for (const TableColumn& column : table.columns) {
    if (!column.stored_at || !has_column(*fitted->part, table.layout->columns[*column.stored_at].id)) continue;
    columns.push_back(&column - table.columns.data());
    select.columns.push_back(sql::make_identifier(column.name));
  }
  const Plan plan = change.plan(std::move(select), {&fitted, 1}, PartReading::stored);
  std::ranges::move(load_query(table, columns, plan, context), std::back_inserter(inserted));
}

void check_replacement(const sql::PartitionRef& partition, bool is_empty, const Settings& settings) {
  if (partition.kind == PartitionKind::all)
    throw Error(ErrorCode::not_implemented, "REPLACE PARTITION ALL is not supported");
  if (!is_empty || settings.flag("allow_replace_partition_from_empty_source")) return;
  throw Error(ErrorCode::bad_arguments,
              "The source has no rows in the partition, so REPLACE PARTITION would only delete")
      .with_hint("Use DROP PARTITION, or set allow_replace_partition_from_empty_source = 1.");
}

}  // namespace

std::string partition_id_of(const sql::ExprPtr& expr, const Table& table, StatementContext& context) {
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

PartFilter part_filter(const std::optional<sql::PartitionRef>& partition, const Table& table,
                       StatementContext& context) {
  if (!partition || partition->kind == PartitionKind::all) return {};
  if (partition->kind == PartitionKind::part) {
    return [name = name_in(*partition, context)](const StoredPart& part) { return part.part->name() == name; };
  }
  const std::string id = partition->kind == PartitionKind::id ? name_in(*partition, context)
                                                              : partition_id_of(partition->expr, table, context);
  return [id](const StoredPart& part) { return part.partition.id == id; };
}

void change_partition(TableChange& change, const sql::AlterCommand& command) {
  StatementContext& context = change.context();
  const Table& table = *change.table();
  const sql::PartitionRef& partition = command.partition.value();
  const PartFilter filter = part_filter(partition, table, context);
  const TablePtr other = command.other ? context.stored_table(*command.other) : nullptr;
  if (other) require_own_rows(*other);
  if (other && other->id == table.id && command.kind != Command::attach_partition) return;

  if (command.kind == Command::drop_detached || (command.kind == Command::attach_partition && !other)) {
    for (const StoredPartPtr& part : required(filtered(detached_parts(change), filter), partition)) {
      change.edit().no_longer_detached.push_back({table.id, part});
      if (command.kind == Command::attach_partition) attach_part(*part, change);
    }
    return;
  }
  if (command.kind == Command::attach_partition || command.kind == Command::replace_partition) {
    const std::vector<StoredPartPtr> sources = filtered(context.parts_of(*other).all(), filter);
    copy_parts(sources, *other, table, change);
    if (command.kind == Command::replace_partition) check_replacement(partition, sources.empty(), context.settings());
    if (command.kind == Command::attach_partition) return;
  }
  const std::vector<StoredPartPtr> parts = required(change.parts(filter), partition);
  if (command.kind == Command::move_partition) copy_parts(parts, table, *other, change);
  for (const StoredPartPtr& part : parts) {
    if (command.kind == Command::detach_partition) change.edit().detached.push_back({table.id, part});
    change.replace(*part, std::nullopt);
  }
  if (partition.kind == PartitionKind::part) return;
  for (const StoredPartPtr& part : parts) {
    const PartitionKey key{table.id, part->partition.id};
    if (std::vector<PartitionKey>& keys = change.edit().forgotten; keys.empty() || keys.back() != key)
      keys.push_back(key);
  }
}

}  // namespace stoa
