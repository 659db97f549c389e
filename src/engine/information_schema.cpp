#include "engine/system_tables.h"
#include "stoa/base/text.h"
#include "stoa/planner/input.h"
#include "stoa/sql/printer.h"

// The tables of information_schema, for tools that speak standard SQL.
namespace stoa {
namespace {

SystemRows schema_rows(const StatementContext& context) {
  SystemRows rows;
  for (const Database& database : context.view().databases()) {
    rows.push_back({database.name, database.name, "default", Value(), Value(), Value(), Value()});
  }
  return rows;
}

bool is_view(const Table& table) { return table.shown_engine().ends_with("View"); }

const char* table_type(const EntryKey& name, const Table& table) {
  if (table.temporary) return "LOCAL TEMPORARY";
  if (is_view(table)) return "VIEW";
  if (name.database == system_database) return "SYSTEM VIEW";
  return table.layout && table.engine() != "Memory" && table.engine() != "Null" ? "BASE TABLE" : "FOREIGN TABLE";
}

SystemRows standard_table_rows(const StatementContext& context) {
  SystemRows rows;
  for (const auto& [name, table] : all_tables(context)) {
    const PartSize size = table->layout ? total_size(context.parts_of(*table).all()) : PartSize();
    rows.push_back({name.database, name.database, name.name, table_type(name, *table),
                    table->layout ? Value(size.rows) : Value(), table->layout ? Value(size.bytes) : Value(), 0,
                    "utf8mb4_0900_ai_ci", table->comment});
  }
  return rows;
}

const char* extra_of(DefaultKind kind) {
  if (kind == DefaultKind::default_) return "DEFAULT_GENERATED";
  if (kind == DefaultKind::materialized) return "STORED GENERATED";
  return kind == DefaultKind::alias ? "VIRTUAL GENERATED" : "";
}

Value::List column_row(const EntryKey& name, const TableColumn& column, size_t position) {
  const Type& type = column.type;
  const std::string type_name = type.name();
  Value::List row{name.database,
                  name.database,
                  name.name,
                  column.name,
                  position,
                  column.default_expr ? sql::to_sql(*column.default_expr) : "",
                  type_name.starts_with("Nullable(") ? "1" : "0",
                  type_name,
                  type_measures(type)[0]};
  std::ranges::move(type_measures(type), std::back_inserter(row));
  constexpr size_t character_sets_collations_and_domains = 9;
  row.resize(row.size() + character_sets_collations_and_domains);
  row.insert(row.end(), {extra_of(column.default_kind), column.comment, type_name});
  return row;
}

SystemRows standard_column_rows(const StatementContext& context) {
  SystemRows rows;
  for (const auto& [name, table] : all_tables(context)) {
    for (size_t i = 0; i < table->columns.size(); ++i) rows.push_back(column_row(name, table->columns[i], i + 1));
  }
  return rows;
}

SystemRows view_rows(const StatementContext& context) {
  SystemRows rows;
  for (const auto& [name, table] : all_tables(context)) {
    if (!is_view(*table)) continue;
    rows.push_back({name.database, name.database, name.name, query_text(*table), "NONE", 0,
                    table->materialized != nullptr, 0, 0, 0});
  }
  return rows;
}

/// Adds a table under its name in both letter cases, with each of its columns in both too.
void add(std::vector<SystemTable>& tables, const std::string& name, const std::string& structure,
         SystemRows (*rows)(const StatementContext&)) {
  Schema schema = parse_structure(structure);
  for (const Field& field : Schema(schema)) schema.push_back({to_upper(field.name), field.type});
  const auto twice = [rows](const StatementContext& context) {
    SystemRows list = rows(context);
    for (Value::List& row : list) std::ranges::move(Value::List(row), std::back_inserter(row));
    return list;
  };
  for (const std::string& spelling : {name, to_upper(name)}) tables.push_back({spelling, "View", schema, twice});
}

}  // namespace

std::vector<SystemTable> information_schema() {
  std::vector<SystemTable> tables;
  const std::string table = "table_catalog String, table_schema String, table_name String, ";
  add(tables, "schemata",
      "catalog_name String, schema_name String, schema_owner String, default_character_set_catalog Nullable(String), "
      "default_character_set_schema Nullable(String), default_character_set_name Nullable(String), sql_path "
      "Nullable(String)",
      schema_rows);
  add(tables, "tables",
      table +
          "table_type String, table_rows Nullable(UInt64), data_length Nullable(UInt64), index_length "
          "Nullable(UInt64), "
          "table_collation Nullable(String), table_comment Nullable(String)",
      standard_table_rows);
  add(tables, "columns",
      table +
          "column_name String, ordinal_position UInt64, column_default String, is_nullable String, data_type String, "
          "character_maximum_length Nullable(UInt64), character_octet_length Nullable(UInt64), numeric_precision "
          "Nullable(UInt64), "
          "numeric_precision_radix Nullable(UInt64), numeric_scale Nullable(UInt64), datetime_precision "
          "Nullable(UInt64), "
          "character_set_catalog Nullable(String), character_set_schema Nullable(String), character_set_name "
          "Nullable(String), "
          "collation_catalog Nullable(String), collation_schema Nullable(String), collation_name Nullable(String), "
          "domain_catalog Nullable(String), domain_schema Nullable(String), domain_name Nullable(String), "
          "extra Nullable(String), column_comment String, column_type String",
      standard_column_rows);
  add(tables, "views",
      table + fmt::format("view_definition String, check_option String, is_updatable {0}, is_insertable_into {0}, "
                          "is_trigger_updatable {0}, is_trigger_deletable {0}, is_trigger_insertable_into {0}",
                          "Enum8('NO' = 0, 'YES' = 1)"),
      view_rows);
  return tables;
}

}  // namespace stoa
