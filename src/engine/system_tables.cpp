#include "engine/system_tables.h"

#include <algorithm>
#include <ranges>

#include "engine/visibility.h"
#include "stoa/base/text.h"
#include "stoa/catalog/materialized_view.h"
#include "stoa/columns/builder.h"
#include "stoa/planner/chosen_columns.h"
#include "stoa/planner/input.h"
#include "stoa/sql/printer.h"
#include "stoa/sql/secrets.h"

namespace stoa {
namespace {

ReadTable endless_zeros() {
  struct Zeros final : BatchSource {
    explicit Zeros(QueryControl& control) : control(control) {}

    Morsel next() override {
      control.read_rows += batch_rows;
      return
          [](const BatchConsumer& consume) { consume({{Vector::constant(TypeId::uint8, 0, batch_rows)}, batch_rows}); };
    }

    QueryControl& control;
  };
  const auto open = [](QueryControl& control) { return std::make_unique<Zeros>(control); };
  return {.schema = {{"zero", TypeId::uint8}}, .read = {.name = "zeros", .open = open}};
}

SystemRows one_rows(const StatementContext& /*context*/) { return {Value::List(1, 0)}; }

std::vector<SystemTable> system_tables() {
  std::vector<SystemTable> tables{
      {"numbers", "SystemNumbers", endless_numbers().schema, nullptr},
      {"numbers_mt", "SystemNumbers", endless_numbers().schema, nullptr},
      {"one", "SystemOne", parse_structure("dummy UInt8"), one_rows},
      {query_log_name.name, "MergeTree", full_schema(*query_log_table()), nullptr},
      {"zeros", "SystemZeros", endless_zeros().schema, nullptr},
      {"zeros_mt", "SystemZeros", endless_zeros().schema, nullptr},
  };
  for (const auto make :
       {system_access, system_advice, system_catalog, system_cluster, system_storage, system_server, system_reference})
    std::ranges::move(make(), std::back_inserter(tables));
  std::ranges::sort(tables, {}, &SystemTable::name);
  return tables;
}

std::span<const SystemTable> tables_of(std::string_view database) {
  if (!is_built_in(database)) return {};
  if (database == system_database) {
    static const std::vector<SystemTable> own = system_tables();
    return own;
  }
  static const std::vector<SystemTable> standard = information_schema();
  return standard;
}

const SystemTable* find_system_table(const EntryKey& name) {
  const std::span<const SystemTable> tables = tables_of(name.database);
  const auto found = std::ranges::find(tables, name.name, &SystemTable::name);
  return found == tables.end() ? nullptr : &*found;
}

Batch read_columns(const SystemTable& table, std::span<const size_t> columns, const StatementContext& context) {
  const size_t cheap = std::ranges::find(table.schema, table.first_detail, &Field::name) - table.schema.begin();
  const bool is_detailed = !columns.empty() && columns.back() >= cheap;
  SystemRows rows = is_detailed ? table.detailed_rows(context) : table.rows(context);
  hide_unseen(rows, table, context.access());
  const Batch all =
      batch_of(is_detailed ? table.schema : Schema(std::from_range, table.schema | std::views::take(cheap)), rows);
  Batch chosen{.rows = all.rows};
  for (const size_t column : columns) chosen.columns.push_back(all.columns[column]);
  return chosen;
}

}  // namespace

std::vector<NamedTable> all_tables(const StatementContext& context) {
  static const std::vector<NamedTable> built_in = [] {
    std::vector<NamedTable> tables;
    for (const std::string_view database : built_in_databases) {
      for (const SystemTable& table : tables_of(database)) {
        Table definition{.columns = plain_columns(table.schema),
                         .storage = {.engine = sql::NamedCall{.name = std::string(table.engine)}}};
        tables.push_back({{std::string(database), table.name}, std::make_shared<const Table>(std::move(definition))});
      }
    }
    return tables;
  }();
  std::vector<NamedTable> tables = context.view().tables();
  std::ranges::move(context.temporary_tables(), std::back_inserter(tables));
  tables.insert(tables.end(), built_in.begin(), built_in.end());
  return tables;
}

bool has_visible_parts(const Table& table) { return table.engine().ends_with("MergeTree"); }

PartSize total_size(std::span<const StoredPartPtr> parts) {
  PartSize total;
  for (const StoredPartPtr& part : parts) {
    total.rows += part->part->live_rows();
    total.bytes += part->size.bytes;
    total.plain_bytes += part->size.plain_bytes;
    total.granules += part->size.granules;
  }
  return total;
}

std::string query_text(const Table& table) {
  const sql::QueryPtr& query = table.materialized ? table.materialized->query : table.view;
  return query
             ? sql::hide_secrets(sql::to_sql(sql::Statement{.node = query}, sql::Layout::one_line, table.home_database))
             : "";
}

Value::List type_measures(const Type& type) {
  constexpr size_t before_time_precision = 4;
  Value::List measures(1, type.id() == TypeId::fixed_string ? Value(type.fixed_size()) : Value());
  if (type.is_integer()) measures.insert(measures.end(), {8 * byte_width(type.physical()), 2, 0});
  if (type.is_decimal()) measures.insert(measures.end(), {type.precision(), 10, type.scale()});
  measures.resize(before_time_precision);
  measures.push_back(type.is_date() || type.is_datetime() ? Value(type.scale()) : Value());
  return measures;
}

int64_t seconds_of(WallTime time) { return std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count(); }

bool is_system_table(const EntryKey& name) { return find_system_table(name) != nullptr; }

ReadTable system_table(const EntryKey& name, const StatementContext& context) {
  const SystemTable* table = find_system_table(name);
  if (table == nullptr) {
    std::vector<std::string> names;
    for (const SystemTable& other : tables_of(name.database)) names.emplace_back(other.name);
    throw Error(ErrorCode::unknown_table, "Table {} does not exist", full_name(name))
        .with_hint(suggestion(name.name, names));
  }
  if (table->rows == nullptr) return table->engine == "SystemZeros" ? endless_zeros() : endless_numbers();
  const auto open = [table, &context](std::span<const size_t> columns, QueryControl& control) {
    const Batch batch = read_columns(*table, columns, context);
    control.read_rows += batch.rows;
    control.read_bytes += batch.byte_size();
    return source_of({batch});
  };
  const auto all = std::views::iota(size_t{0}, table->schema.size()) | std::ranges::to<std::vector>();
  return {.schema = table->schema, .read = {.name = full_name(name), .open = ChosenColumns{all, open}}};
}

SystemRows select_rows(const std::string& query, StatementContext& context) {
  const sql::Statement statement = sql::parse_statement(query);
  PlanContext planning = context.plan_context();
  planning.text = query;
  SystemRows rows;
  for (const Batch& batch : context.run(plan_query(**statement.as<sql::QueryPtr>(), planning))) {
    for (size_t row = 0; row < batch.rows; ++row) {
      Value::List& values = rows.emplace_back();
      for (const Vector& column : batch.columns) values.push_back(column.value(row));
    }
  }
  return rows;
}

Batch batch_of(const Schema& schema, std::span<const Value::List> rows) {
  STOA_ASSERT(std::ranges::all_of(rows, [&](const Value::List& row) { return row.size() == schema.size(); }));
  Batch batch{.rows = rows.size()};
  for (size_t i = 0; i < schema.size(); ++i) {
    VectorBuilder column(schema[i].type);
    for (const Value::List& row : rows) column.push(row[i]);
    batch.columns.push_back(column.finish());
  }
  return batch;
}

std::vector<TableColumn> plain_columns(const Schema& schema) {
  std::vector<TableColumn> columns;
  columns.reserve(schema.size());
  for (const Field& field : schema) columns.push_back({.name = field.name, .type = field.type});
  return columns;
}

}  // namespace stoa
