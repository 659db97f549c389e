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

void clear_column(TableChange& change, const TableColumn& column, const sql::ExprPtr& expired,
                  const PartFilter& parts) {
  const sql::ExprPtr value = default_value(column, *change.table());
  mutate_stored_rows(change, {.where = make_call("and", {expired, differs(sql::make_identifier(column.name), value)}),
                              .assignments = {{column.name, value}},
                              .parts = parts});
}

/// Puts one row in the place of the expired rows of each group. A group that is one such row already is left alone.
void group_rows(TableChange& change, const Expiry& expiry, const sql::ExprPtr& expired, const PartFilter& filter) {
  const Table& table = *change.table();
  const std::vector<StoredPartPtr> parts = change.parts(filter);
  sql::ExprList keys = {sql::make_identifier("_partition_id")};
  std::ranges::copy(expiry.group_by, std::back_inserter(keys));
  sql::Select select{.where = expired, .group_by = sql::GroupBy{.keys = keys}};
  sql::ExprList changes = {make_call("greater", {make_call("count", {}), number(1)})};
  std::vector<size_t> columns;
  for (const TableColumn& column : table.columns) {
    if (!column.stored_at) continue;
    const sql::ExprPtr any = make_call("any_respect_nulls", {sql::make_identifier(column.name)});
    const auto set = std::ranges::find(expiry.assignments, column.name, &sql::Assignment::column);
    select.columns.push_back(set == expiry.assignments.end() ? any : set->value);
    if (set != expiry.assignments.end()) changes.push_back(differs(any, set->value));
    columns.push_back(&column - table.columns.data());
  }
  select.having = changes.size() == 1 ? changes[0] : make_call("or", std::move(changes));
  std::ranges::move(load_query(table, columns, change.plan(select, parts, PartReading::stored), change.context()),
                    std::back_inserter(change.edit().inserted));

  select.columns = keys;
  select.from = sql::TableExpr{.source = change.name()};
  select.settings = {{.name = "final"}};
  const sql::ExprPtr groups = sql::make_expr(sql::Subquery{std::make_shared<const sql::Query>(std::move(select))});
  mutate_stored_rows(
      change,
      {.where = make_call("and", {expired, make_call("nullIn", {make_call("tuple", keys), groups})}), .parts = filter});
}

}  // namespace

void apply_expiry(TableChange& change, const PartFilter& parts) {
  const TablePtr table = change.table();
  const int64_t now = change.context().bind().now_ns / 1'000'000'000;
  // Groups are found in the table as it is committed, so only the first step of a change may make any.
  for (const Expiry& expiry : table->expiry) {
    if (!expiry.group_by.empty() && change.is_untouched()) group_rows(change, expiry, has_expired(expiry, now), parts);
  }
  for (const Expiry& expiry : table->expiry) {
    if (!expiry.column.empty()) {
      clear_column(change, *table->find_column(expiry.column), has_expired(expiry, now), parts);
    } else if (expiry.group_by.empty()) {
      mutate(
          change,
          {.where = has_expired(expiry, now), .parts = parts, .whole_parts_only = table->settings.ttl_only_drop_parts});
    }
  }
}

}  // namespace stoa
