#include "engine/partitions.h"
#include "engine/statements.h"
#include "stoa/planner/input.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

struct CheckedPart {
  EntryKey table;
  StoredPartPtr part;

  /// Empty if it is sound.
  std::string damage;
};

std::vector<CheckedPart> parts_to_check(const sql::Check& check, StatementContext& context) {
  std::vector<NamedTable> tables;
  if (check.name) tables.push_back({context.qualify(*check.name), context.stored_table(*check.name)});
  std::vector<CheckedPart> parts;
  for (const auto& [name, table] : check.name ? tables : context.view().stored_tables()) {
    const PartFilter filter = part_filter(check.partition, *table, context);
    for (const StoredPartPtr& part : context.parts_of(*table).all()) {
      if (!filter || filter(*part)) parts.push_back({name, part});
    }
  }
  if (parts.empty() && check.partition && check.partition->kind == sql::PartitionRef::Kind::part) {
    throw Error(ErrorCode::no_such_data_part, "The table has no part {}", sql::to_sql(*check.partition->expr));
  }
  return parts;
}

}  // namespace

void run(const sql::Check& check, StatementContext& context) {
  std::vector<CheckedPart> parts = parts_to_check(check, context);
  QueryControl& control = context.resources().control;
  context.resources().workers.run(parts.size(), [&](size_t index, size_t) {
    control.check();
    const StoredPart& part = *parts[index].part;
    try {
      part.verify(part.part->name());
    } catch (const Error& error) {
      parts[index].damage = error.what();
    }
    control.read_rows += part.size.rows;
    control.read_bytes += part.size.bytes;
  });

  for (const CheckedPart& checked : parts) {
    if (!checked.damage.empty())
      context.session().engine.replication.repair_parts_named_in(
          {ErrorCode::corrupted_data, "{}", checked.part->part->name()});
  }

  if (context.settings().flag("check_query_single_value_result")) {
    const Value::List row{std::ranges::all_of(parts, &std::string::empty, &CheckedPart::damage)};
    return send_rows({{"result", TypeId::uint8}}, {&row, 1}, context);
  }
  Schema schema = parse_structure("database String, table String, part_path String, is_passed UInt8, message String");
  const int unwanted = check.name ? 2 : 0;
  schema.erase(schema.begin(), schema.begin() + unwanted);
  std::vector<Value::List> rows;
  for (const auto& [table, part, damage] : parts) {
    const Value::List row{table.database, table.name, part->part->name(), damage.empty(), damage};
    rows.emplace_back(row.begin() + unwanted, row.end());
  }
  send_rows(std::move(schema), rows, context);
}

}  // namespace stoa
