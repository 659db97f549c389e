#include <set>

#include "engine/mutation.h"
#include "engine/partitions.h"
#include "engine/statements.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

/// That a row is not the first with its values in the columns of DEDUPLICATE BY.
sql::ExprPtr is_duplicate(const sql::Optimize& optimize, TableChange& change) {
  const Table& table = *change.table();
  std::vector<std::string> names;
  if (optimize.deduplicate_by.empty()) {
    for (const StoredColumn& column : table.layout->columns) names.push_back(column.name);
  } else {
    for (const Field& field : change.plan({.columns = optimize.deduplicate_by}, {}, PartReading::stored).schema)
      names.push_back(field.name);
  }
  for (const size_t column : key_columns(*table.layout)) {
    const std::string& name = table.layout->columns[column].name;
    if (std::ranges::count(names, name) == 0)
      throw Error(ErrorCode::there_is_no_column, "DEDUPLICATE BY lacks {}, which is in a key", quoted_name(name));
  }
  sql::Window window{
      .order_by = {{.expr = sql::make_identifier("_part_index")}, {.expr = sql::make_identifier("_part_offset")}}};
  for (const std::string& name : names)
    window.partition_by.push_back(sql::make_identifier(table.stored_column(name).name));
  const sql::ExprPtr place = sql::make_expr(
      sql::Function{.name = "row_number", .window = std::make_shared<const sql::Window>(std::move(window))});
  return sql::make_call("greater", {place, sql::make_literal(sql::Literal::Kind::integer, "1")});
}

/// Deletes what has expired, and what DEDUPLICATE and CLEANUP are about.
void delete_unwanted(const sql::Optimize& optimize, const Table& table, const PartFilter& parts,
                     StatementContext& context) {
  const bool expires = !table.expiry.empty() && !context.session().engine.expirer.is_stopped(table.id);
  if (!expires && !optimize.deduplicate && !optimize.cleanup) return;
  TableChange change(optimize.name, (table.expiry.size() + 1) * parts_per_mutation, context);
  if (change.is_repeat()) return;
  if (expires) apply_expiry(change, parts);
  if (optimize.cleanup) {
    const PartLayout& layout = *change.table()->layout;
    if (layout.folding.kind != Folding::Kind::replacing)
      throw Error(ErrorCode::cannot_assign_optimize, "CLEANUP is for a ReplacingMergeTree");
    if (layout.folding.sign)
      mutate(change, {.where = sql::make_identifier(layout.columns[*layout.folding.sign].name), .parts = parts});
  }
  if (optimize.deduplicate) mutate_stored_rows(change, {.qualify = is_duplicate(optimize, change), .parts = parts});
  change.commit();
}

}  // namespace

void run(const sql::Optimize& optimize, StatementContext& context) {
  const TablePtr table = context.stored_table(optimize.name);
  if (table->temporary) throw Error(ErrorCode::not_implemented, "The parts of a temporary table are not merged");
  require_own_rows(*table);
  if (table->replica) {
    context.session().engine.replication.catch_up(*table, std::chrono::seconds(10), context.control());
    context.move_to(context.catalog().store().snapshot(), false);
    if (context.stored_table(optimize.name) != table) return run(optimize, context);
  }
  const PartFilter parts = part_filter(optimize.partition, *table, context);
  std::set<std::string> partitions;
  const bool is_thorough = optimize.final || optimize.deduplicate || !table->expiry.empty();
  for (const StoredPartPtr& part : context.parts_of(*table).all()) {
    const bool is_alone =
        context.parts_of(*table).partitions.find(part->partition.id)->size() == 1 && part->deleted.empty();
    if ((!parts || parts(*part)) && (is_thorough || !is_alone)) partitions.insert(part->partition.id);
  }
  const auto merge = [&] {
    for (const std::string& id : partitions)
      context.merges().optimize({table->id, id}, context.resources().workers, context.resources().control);
  };
  // Rows that fold into one are not duplicates of each other.
  if (optimize.deduplicate && table->layout->folding.kind != Folding::Kind::none) merge();
  delete_unwanted(optimize, *table, parts, context);
  // Otherwise the merged parts would stay on disk until the last partition is done.
  context.release_snapshot();
  merge();
}

}  // namespace stoa
