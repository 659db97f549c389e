#include "engine/loader.h"
#include "engine/mutation.h"

namespace stoa {
namespace {

using sql::make_call;

sql::ExprPtr number(int64_t value) { return sql::make_literal(sql::Literal::Kind::integer, std::to_string(value)); }

/// As in ClickHouse, the time 0 stands for never.
sql::ExprPtr has_expired(const Expiry& expiry, int64_t now) {
  const auto time = [](int64_t seconds) { return make_call("toDateTime64", {number(seconds), number(0)}); };
  sql::ExprList conditions = {make_call("lessOrEquals", {expiry.time, time(now)}),
                              make_call("notEquals", {expiry.time, time(0)})};
  if (expiry.where) conditions.push_back(expiry.where);
  return make_call("and", std::move(conditions));
}

sql::ExprPtr differs(const sql::ExprPtr& a, const sql::ExprPtr& b) {
  return make_call("not", {make_call("isNotDistinctFrom", {a, b})});
}

/// That the group, or the window if there is one, has more than one row.
sql::ExprPtr is_several(std::shared_ptr<const sql::Window> window) {
  return make_call("greater", {sql::make_expr(sql::Function{.name = "count", .window = std::move(window)}), number(1)});
}

void clear_column(TableChange& change, const TableColumn& column, const sql::ExprPtr& expired,
                  const PartFilter& parts) {
  const sql::ExprPtr value = default_value(column, *change.table());
  mutate_stored_rows(change, {.where = make_call("and", {expired, differs(sql::make_identifier(column.name), value)}),
                              .assignments = {{column.name, value}},
                              .parts = parts});
}

/// The query for the rows that are to stand for the expired ones, and in `changes` whether such a row is anything new.
sql::Select grouping_query(const Table& table, const Expiry& expiry, const sql::ExprPtr& expired,
                           sql::ExprList& changes) {
  sql::Select select{.where = expired, .group_by = sql::GroupBy{.keys = expiry.group_by}};
  changes.push_back(is_several(nullptr));
  for (const StoredColumn& column : table.layout->columns) {
    const sql::ExprPtr any = make_call("any_respect_nulls", {sql::make_identifier(column.name)});
    const auto set = std::ranges::find(expiry.assignments, column.name, &sql::Assignment::column);
    select.columns.push_back(set == expiry.assignments.end() ? any : set->value);
    if (set != expiry.assignments.end()) changes.push_back(differs(any, set->value));
  }
  return select;
}

/// Puts one row in the place of the expired rows of each group, in the partitions where that changes something.
void group_rows(TableChange& change, const Expiry& expiry, const sql::ExprPtr& expired, const PartFilter& filter,
                ExpiryPass pass) {
  const Table& table = *change.table();
  sql::ExprList changes = {number(0)};
  sql::Select select = grouping_query(table, expiry, expired, changes);
  sql::ExprPtr is_regrouped;
  if (pass == ExpiryPass::background) {
    select.having = is_several(nullptr);
    auto group = std::make_shared<sql::Window>(sql::Window{.partition_by = expiry.group_by});
    group->partition_by.push_back(sql::make_identifier("_partition_id"));
    is_regrouped = is_several(std::move(group));
  }
  sql::Select probe = select;
  if (!probe.having) probe.having = make_call("or", std::move(changes));

  probe.limit.count = number(1);
  std::vector<size_t> columns;
  for (const TableColumn& column : table.columns) {
    if (column.stored_at) columns.push_back(&column - table.columns.data());
  }

  std::map<std::string, std::vector<StoredPartPtr>> partitions;
  for (const StoredPartPtr& part : change.parts(filter)) partitions[part->partition.id].push_back(part);
  std::map<std::string, std::pair<PartitionName, std::vector<PartPtr>>> grouped;
  std::erase_if(partitions, [&](const auto& partition) {
    if (collect(change.plan(probe, partition.second, PartReading::stored), change.context().resources()).empty())
      return true;
    for (const NewPart& part :
         load_query(table, columns, change.plan(select, partition.second, PartReading::stored), change.context())) {
      auto& [name, parts] = grouped[part.partition.id];
      name = part.partition;
      parts.push_back(part.written.open());
    }
    return false;
  });
  mutate_stored_rows(change, {.where = expired, .qualify = is_regrouped, .parts = [&](const StoredPart& part) {
                                return partitions.contains(part.partition.id) && (!filter || filter(part));
                              }});
  const uint64_t place = change.new_number();
  for (auto& [id, rows] : grouped) {
    if (const auto written = change.editor().merge(std::move(rows.second))) change.add(rows.first, place, *written);
  }
}

void delete_expired(TableChange& change, const sql::ExprPtr& expired, const PartFilter& parts) {
  const Table& table = *change.table();
  const Mutation mutation{.where = expired,
                          .parts = parts,
                          .whole_parts_only = table.settings.ttl_only_drop_parts,
                          .crosses_partitions = false};
  // Folding first would add fresh rows to expired ones, and so delete them early.
  table.layout->folding.computes() ? mutate_stored_rows(change, mutation) : mutate(change, mutation);
}

}  // namespace

void apply_expiry(TableChange& change, const PartFilter& parts, ExpiryPass pass) {
  const TablePtr table = change.table();
  const int64_t now = change.context().bind().now_ns / 1'000'000'000;
  for (const Expiry& expiry : table->expiry) {
    if (!expiry.column.empty()) {
      clear_column(change, *table->find_column(expiry.column), has_expired(expiry, now), parts);
    } else if (expiry.group_by.empty()) {
      delete_expired(change, has_expired(expiry, now), parts);
    } else {
      group_rows(change, expiry, has_expired(expiry, now), parts, pass);
    }
  }
}

}  // namespace stoa
