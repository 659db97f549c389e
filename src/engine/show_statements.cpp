#include "engine/statements.h"
#include "engine/system_tables.h"
#include "stoa/base/text.h"
#include "stoa/sql/printer.h"
#include "stoa/sql/secrets.h"

namespace stoa {
namespace {

/// A SHOW as a query on a system table.
struct Listing {
  std::string query;

  /// The column that LIKE tests and that orders the rows.
  std::string_view name = "name";
};

Listing listing_of(const sql::Show& show, StatementContext& context) {
  const EntryKey from = context.qualify(show.from);
  switch (show.kind) {
    case sql::Show::Kind::databases:
      return {"SELECT name FROM system.databases WHERE 1"};
    case sql::Show::Kind::tables:
    case sql::Show::Kind::dictionaries:
      return {fmt::format("SELECT name{} FROM system.tables WHERE database = {} AND is_temporary = {:d}{}",
                          show.full ? ", engine" : "",
                          stoa::quoted_text(show.temporary ? "" : context.view().database(from.database).name),
                          show.temporary, show.kind == sql::Show::Kind::tables ? "" : " AND engine = 'Dictionary'")};
    case sql::Show::Kind::settings:
      return {fmt::format("SELECT name, type, value FROM system.settings WHERE {}", show.changed ? "changed" : "1")};
    case sql::Show::Kind::columns:
      if (!is_system_table(from)) std::ignore = context.table(show.from);
      return {fmt::format("SELECT name AS field, type, if(type LIKE 'Nullable(%' OR type LIKE "
                          "'LowCardinality(Nullable(%', 'YES', 'NO') AS `null`, "
                          "multiIf(is_in_primary_key, 'PRI SOR', is_in_sorting_key, 'SOR', '') AS key, "
                          "if(default_expression = '', NULL, default_expression) AS `default`, '' AS extra{} "
                          "FROM system.columns WHERE database = {} AND table = {}",
                          show.full ? ", NULL AS collation, comment, '' AS privileges" : "",
                          stoa::quoted_text(context.find_temporary(show.from) ? "" : from.database),
                          stoa::quoted_text(from.name)),
              "field"};
    case sql::Show::Kind::processlist:
      break;
  }
  return {"SELECT * FROM system.processes", "elapsed DESC"};
}

void send_value(Field column, const Value& value, StatementContext& context) {
  const Value::List row(1, value);
  send_rows({std::move(column)}, {&row, 1}, context);
}

std::vector<TableColumn> columns_of(const sql::TableSource& source, StatementContext& context) {
  if (const auto* function = std::get_if<sql::TableFunction>(&source)) {
    return plain_columns(describe_table_function(*function, context.plan_context()));
  }
  if (const auto* subquery = std::get_if<sql::Subquery>(&source)) {
    return plain_columns(plan_query(*subquery->query, context.plan_context()).schema);
  }
  const auto& name = std::get<sql::TableName>(source);
  if (context.find_temporary(name) || context.view().find_table(context.qualify(name))) {
    return context.table(name)->columns;
  }
  if (context.qualify(name) == query_log_name) return query_log_table()->columns;
  return plain_columns(std::get<ReadTable>(context.resolve_table(name)).schema);
}

}  // namespace

void run(const sql::Show& show, StatementContext& context) {
  auto [text, name] = listing_of(show, context);
  if (show.like) {
    text += fmt::format(" AND {} {}{} {}", name, show.like->negated ? "NOT " : "",
                        show.like->ignore_case ? "ILIKE" : "LIKE", stoa::quoted_text(show.like->pattern));
  }
  if (show.where) text += fmt::format(" AND ({})", sql::to_sql(*show.where));
  text += fmt::format(" ORDER BY {}", name);
  if (show.limit) text += " LIMIT " + sql::to_sql(*show.limit);
  run(std::get<sql::QueryPtr>(sql::parse_statement(text).node), context);
}

void run(const sql::ShowCreate& show, StatementContext& context) {
  const EntryKey name = context.qualify(show.name);
  sql::Statement statement;
  std::string home_database;
  if (show.kind == sql::ObjectKind::database) {
    statement.node = sql::CreateDatabase{.name = name.database,
                                         .engine = sql::NamedCall{.name = "Atomic"},
                                         .comment = context.view().database(name.database).comment};
  } else {
    const TablePtr table = context.table(show.name);
    if ((show.kind != sql::ObjectKind::table && show.kind != table->kind()) || (show.temporary && !table->temporary)) {
      throw Error(ErrorCode::bad_arguments, "{} is of another kind: its engine is {}", full_name(name),
                  table->shown_engine());
    }
    home_database = table->home_database;
    statement = table->create_statement({table->temporary ? "" : name.database, name.name});
  }
  send_value({"statement", TypeId::string},
             sql::hide_secrets(sql::to_sql(statement, sql::Layout::multi_line, home_database)), context);
}

void run(const sql::Describe& describe, StatementContext& context) {
  Schema schema;
  for (const char* name :
       {"name", "type", "default_type", "default_expression", "comment", "codec_expression", "ttl_expression"}) {
    schema.push_back({name, TypeId::string});
  }
  std::vector<Value::List> rows;
  for (const TableColumn& column : columns_of(describe.source, context)) {
    rows.push_back({column.name, column.type.pretty_name(), sql::keyword_of(column.default_kind),
                    column.default_expr ? sql::to_sql(*column.default_expr) : "", column.comment,
                    sql::to_sql(column.codecs), column.ttl ? sql::to_sql(*column.ttl) : ""});
  }
  send_rows(std::move(schema), rows, context);
}

void run(const sql::Exists& exists, StatementContext& context) {
  const EntryKey name = context.qualify(exists.name);
  bool found = false;
  if (exists.kind == sql::ObjectKind::database) {
    found = context.view().has_database(name.database);
  } else if (exists.temporary) {
    found = context.find_temporary(exists.name) != nullptr;
  } else if (const TablePtr table = context.view().find_table(name)) {
    found = exists.kind == sql::ObjectKind::table || exists.kind == table->kind();
  } else {
    found = exists.kind == sql::ObjectKind::table && is_system_table(name);
  }
  send_value({"result", TypeId::uint8}, found, context);
}

}  // namespace stoa
