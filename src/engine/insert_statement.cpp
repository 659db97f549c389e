#include <algorithm>

#include "engine/authorization.h"
#include "engine/insertion.h"
#include "engine/statements.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

size_t insertable_column(const Table& table, const std::string& name) {
  const TableColumn* column = table.find_column(name);
  if (column == nullptr) {
    std::vector<std::string> names;
    for (const TableColumn& other : table.columns) names.push_back(other.name);
    throw Error(ErrorCode::no_such_column_in_table, "No such column {} in the table", quoted_name(name))
        .with_hint(suggestion(name, names));
  }
  if (column->default_kind == DefaultKind::alias) {
    throw Error(ErrorCode::no_such_column_in_table, "Cannot insert column {}, which is an ALIAS", quoted_name(name));
  }
  if (column->default_kind == DefaultKind::materialized) {
    throw Error(ErrorCode::illegal_column, "Cannot insert column {}, which is MATERIALIZED", quoted_name(name));
  }
  return static_cast<size_t>(column - table.columns.data());
}

std::vector<size_t> expand(const sql::Asterisk& asterisk, const Table& table) {
  const auto is_except_list = [](const sql::ColumnTransformer& transformer) {
    return transformer.kind == sql::ColumnTransformer::Kind::except && !transformer.pattern;
  };
  if (asterisk.pattern || !asterisk.columns.empty() || !std::ranges::all_of(asterisk.transformers, is_except_list)) {
    throw Error(ErrorCode::not_implemented, "The columns of an INSERT can only be names, * and * EXCEPT (names)");
  }
  std::vector<size_t> columns = ordinary_columns(table);
  for (const sql::ColumnTransformer& except : asterisk.transformers) {
    for (const std::string& name : except.names) {
      if (except.strict || table.find_column(name) != nullptr) std::erase(columns, insertable_column(table, name));
    }
  }
  return columns;
}

std::vector<size_t> listed_columns(const sql::ExprList& list, const Table& table) {
  std::vector<size_t> columns = list.empty() ? ordinary_columns(table) : std::vector<size_t>();
  for (const sql::ExprPtr& item : list) {
    if (const auto* name = item->as<sql::Identifier>()) {
      columns.push_back(insertable_column(table, name->full_name()));
    } else {
      std::ranges::copy(expand(*item->as<sql::Asterisk>(), table), std::back_inserter(columns));
    }
  }
  if (columns.empty()) throw Error(ErrorCode::empty_list_of_columns_passed, "There is no column to insert into");
  std::vector<size_t> sorted = columns;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    throw Error(ErrorCode::duplicate_column, "Column {} is listed twice", quoted_name(table.columns[*twice].name));
  }
  return columns;
}

Schema schema_of(const Table& table, std::span<const size_t> columns) {
  Schema schema;
  schema.reserve(columns.size());
  for (const size_t column : columns) schema.push_back({table.columns[column].name, table.columns[column].type});
  return schema;
}

/// Whether a retry gives the same rows in the same order, as far as ClickHouse trusts a query to.
bool has_fixed_order(const sql::Query& query) {
  const auto* select = query.as<sql::Select>();
  return select != nullptr && select->order_by_all;
}

}  // namespace

void run(const sql::Insert& insert, StatementContext& context) {
  if (const auto* function = std::get_if<sql::TableFunction>(&insert.target)) {
    return insert_into_function(insert, *function, context);
  }
  const auto& name = std::get<sql::TableName>(insert.target);
  const TablePtr named = context.table(name);
  require_definers({context.qualify(name), named}, TargetUse::write, context);
  Insertion insertion({context.qualify(name), named}, context);
  if (insertion.table().kafka) throw Error(ErrorCode::not_implemented, "A Kafka table cannot be written to");
  std::vector<size_t> columns = listed_columns(insert.columns, *named);
  if (!named->temporary && !context.access().is_unlimited()) {
    const EntryKey key = context.qualify(name);
    for (const size_t column : columns)
      context.access().require("INSERT", {key.database, key.name, named->columns[column].name});
  }
  if (!named->layout) {
    for (size_t& column : columns) column = insertable_column(insertion.table(), named->columns[column].name);
  }

  const Settings& settings = context.settings();
  const std::string& token = settings.insert_deduplication_token;
  if (settings.insert_deduplicate && (!token.empty() || !insert.select || has_fixed_order(*insert.select))) {
    insertion.deduplicate(token);
  }
  if (insert.select) {
    insertion.load_query(columns, plan_query(*insert.select, context.plan_context()));
  } else {
    StatementIo& io = context.io();
    io.open_data(schema_of(insertion.table(), columns));
    insertion.load_data(columns, Format::named(io.data_format), *io.data);
  }
  drain_data(context);
  insertion.commit();
}

}  // namespace stoa
