#include <algorithm>
#include <ranges>

#include "engine/visibility.h"
#include "stoa/planner/input.h"
#include "stoa/sql/printer.h"
#include "stoa/sql/secrets.h"
#include "stoa/storage/part_facts.h"

// The system tables about definitions.
namespace stoa {
namespace {

const sql::ExprPtr& primary_key(const Table& table) {
  return table.storage.primary_key ? table.storage.primary_key : table.storage.order_by;
}

SystemRows database_rows(const StatementContext& context) {
  SystemRows rows;
  for (const Database& database : context.view().databases()) {
    rows.push_back({database.name, "Atomic", "Atomic", database.comment, database.name});
  }
  return rows;
}

Value::List table_row(const EntryKey& name, const Table& table, const StatementContext& context) {
  const bool is_stored = table.layout != nullptr;
  const std::vector<StoredPartPtr> all = is_stored ? context.parts_of(table).all() : std::vector<StoredPartPtr>();
  const PartSize total = total_size(all);
  std::array<Value::List, 2> followers;
  for (const NamedTable& view : context.view().followers(name)) {
    followers[0].emplace_back(view.name.database);
    followers[1].emplace_back(view.name.name);
  }
  const bool is_described = table.temporary || sees_definition(context.access(), name, table);
  const auto if_stored = [&](uint64_t number) { return is_stored ? Value(number) : Value(); };
  return {name.database,
          name.name,
          table.shown_engine(),
          table.temporary,
          is_built_in(name.database) || !is_described
              ? ""
              : sql::hide_secrets(sql::to_sql(table.create_statement({name.database, name.name}), sql::Layout::one_line,
                                              table.home_database)),
          table.kind() == sql::ObjectKind::table && is_described ? sql::hide_secrets(sql::to_sql(table.storage)) : "",
          sql::key_to_sql(table.storage.partition_by),
          sql::key_to_sql(table.storage.order_by),
          sql::key_to_sql(primary_key(table)),
          sql::key_to_sql(table.storage.sample_by),
          has_visible_parts(table) ? "default" : "",
          if_stored(total.rows),
          if_stored(total.bytes),
          if_stored(total.plain_bytes),
          if_stored(all.size()),
          if_stored(all.size()),
          if_stored(total.granules),
          table.comment,
          is_stored,
          name.name,
          is_described ? query_text(table) : "",
          followers[0],
          followers[1],
          Value::List(is_stored ? 1 : 0, context.session().engine.spill_folder + "/parts/")};
}

SystemRows table_rows(const StatementContext& context) {
  SystemRows rows;
  for (const auto& [name, table] : all_tables(context)) rows.push_back(table_row(name, *table, context));
  return rows;
}

Value::List dictionary_row(const EntryKey& name, const Table& table, const DictionaryState& state) {
  const DictionaryDefinition& definition = *table.dictionary;
  std::array<Value::List, 2> names;
  std::array<Value::List, 2> types;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const size_t group = i < definition.create.primary_key.size() ? 0 : 1;
    names[group].emplace_back(table.columns[i].name);
    types[group].emplace_back(table.columns[i].type.name());
  }
  const auto lifetime = definition.create.lifetime.value_or(std::pair(0, 0));
  const auto& source = definition.source_table;
  return {name.database,
          name.name,
          state.rows            ? 1
          : state.error.empty() ? 0
                                : 2,
          definition.type,
          names[0],
          types[0],
          names[1],
          types[1],
          state.rows ? state.rows->byte_size() : 0,
          state.rows ? state.rows->size() : 0,
          "ClickHouse: " + (source ? full_name({source->database, source->table})
                                   : sql::hide_secrets(sql::to_sql(*definition.source))),
          lifetime.first,
          lifetime.second,
          std::chrono::system_clock::to_time_t(state.loaded_at),
          state.error,
          table.comment};
}

SystemRows dictionary_rows(const StatementContext& context) {
  SystemRows rows;
  for (const auto& [name, table] : context.view().tables()) {
    if (table->dictionary) {
      rows.push_back(dictionary_row(name, *table, context.session().engine.dictionaries.state(table)));
    }
  }
  return rows;
}

void add_column_rows(const EntryKey& name, const Table& table, SystemRows& rows) {
  const auto used_by = [&](const sql::ExprPtr& key) {
    return key ? named_columns(*key, table) : std::vector<size_t>();
  };
  const std::vector<size_t> in_partition_key = used_by(table.storage.partition_by);
  const std::vector<size_t> in_sorting_key = used_by(table.storage.order_by);
  const std::vector<size_t> in_primary_key = used_by(primary_key(table));
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const TableColumn& column = table.columns[i];
    rows.push_back({name.database, name.name, column.name, column.type.name(), i + 1,
                    sql::keyword_of(column.default_kind), column.default_expr ? sql::to_sql(*column.default_expr) : "",
                    column.comment, std::ranges::binary_search(in_partition_key, i),
                    std::ranges::binary_search(in_sorting_key, i), std::ranges::binary_search(in_primary_key, i), 0,
                    column.codecs.empty() ? "" : fmt::format("CODEC({})", sql::to_sql(column.codecs)), column.name});
    std::ranges::move(type_measures(column.type), std::back_inserter(rows.back()));
  }
}

/// `rows` has one for each column.
void add_column_sizes(const Table& table, const StatementContext& context, std::span<Value::List> rows) {
  const auto parts = table.layout ? context.parts_of(table).all() : std::vector<StoredPartPtr>();
  for (auto [column, row] : std::views::zip(table.columns, rows)) {
    ColumnBytes bytes;
    for (const StoredPartPtr& part : parts) {
      if (column.stored_at) add_column_bytes(*part->part, table.layout->columns[*column.stored_at].id, bytes);
    }
    row.insert(row.end(), {bytes.encoded, bytes.plain, bytes.zones});
  }
}

template <Detail detail>
SystemRows column_rows(const StatementContext& context) {
  SystemRows rows;
  for (const auto& [name, table] : all_tables(context)) {
    add_column_rows(name, *table, rows);
    if (detail == Detail::with) add_column_sizes(*table, context, std::span(rows).last(table->columns.size()));
  }
  return rows;
}

SystemRows index_rows(const StatementContext& context) {
  SystemRows rows;
  for (const auto& [name, table] : context.view().tables()) {
    for (const sql::IndexDefinition& index : table->indexes) {
      const Value granularity =
          index.granularity
              ? stored_value(bind_expression(*index.granularity, {}, context.bind()), TypeId::uint64, context.bind())
              : Value(1);
      rows.push_back({name.database, name.name, index.name, index.type.name, sql::to_sql(std::vector{index.type}),
                      sql::key_to_sql(index.expr), granularity});
    }
  }
  return rows;
}

Value::List projection_row(const EntryKey& name, const sql::ProjectionDefinition& projection) {
  const auto& select = std::get<sql::Select>(projection.query->node);
  sql::ExprList keys = select.group_by ? select.group_by->keys : sql::ExprList();
  for (const sql::OrderItem& item : select.order_by)
    std::ranges::copy(key_members(item.expr), std::back_inserter(keys));
  Value::List sorting_key;
  for (const sql::ExprPtr& key : keys) sorting_key.emplace_back(sql::to_sql(*key));
  return {name.database,           name.name,   projection.name,
          select.order_by.empty(), sorting_key, sql::to_sql(*projection.query)};
}

SystemRows projection_rows(const StatementContext& context) {
  SystemRows rows;
  for (const auto& [name, table] : context.view().tables()) {
    for (const sql::ProjectionDefinition& projection : table->projections)
      rows.push_back(projection_row(name, projection));
  }
  return rows;
}

}  // namespace

std::vector<SystemTable> system_catalog() {
  return {
      {"columns", "SystemColumns",
       parse_structure("database String, table String, name String, type String, position UInt64, default_kind String, "
                       "default_expression String, comment String, is_in_partition_key UInt8, is_in_sorting_key UInt8, "
                       "is_in_primary_key UInt8, is_in_sampling_key UInt8, compression_codec String, column String, "
                       "character_octet_length Nullable(UInt64), numeric_precision Nullable(UInt64), "
                       "numeric_precision_radix Nullable(UInt64), numeric_scale Nullable(UInt64), "
                       "datetime_precision Nullable(UInt64), data_compressed_bytes UInt64, "
                       "data_uncompressed_bytes UInt64, marks_bytes UInt64"),
       column_rows<Detail::without>, "data_compressed_bytes", column_rows<Detail::with>},
      {"databases", "SystemDatabases",
       parse_structure("name String, engine String, engine_full String, comment String, database String"),
       database_rows},
      {"dictionaries", "SystemDictionaries",
       parse_structure(
           "database String, name String, status Enum8('NOT_LOADED' = 0, 'LOADED' = 1, 'FAILED' = 2), type String, "
           "`key.names` Array(String), `key.types` Array(String), `attribute.names` Array(String), "
           "`attribute.types` Array(String), bytes_allocated UInt64, element_count UInt64, source String, "
           "lifetime_min UInt64, lifetime_max UInt64, last_successful_update_time DateTime, last_exception String, "
           "comment String"),
       dictionary_rows},
      {"tables", "SystemTables",
       parse_structure(
           "database String, name String, engine String, is_temporary UInt8, create_table_query String, "
           "engine_full String, partition_key String, sorting_key String, primary_key String, "
           "sampling_key String, storage_policy String, total_rows Nullable(UInt64), "
           "total_bytes Nullable(UInt64), total_bytes_uncompressed Nullable(UInt64), parts Nullable(UInt64), "
           "active_parts Nullable(UInt64), total_marks Nullable(UInt64), comment String, has_own_data UInt8, "
           "table String, as_select String, dependencies_database Array(String), dependencies_table Array(String), "
           "data_paths Array(String)"),
       table_rows},
      {"data_skipping_indices", "SystemDataSkippingIndices",
       parse_structure("database String, table String, name String, type String, type_full String, expr String, "
                       "granularity UInt64"),
       index_rows},
      {"projections", "SystemProjections",
       parse_structure("database String, table String, name String, type Enum8('Normal' = 0, 'Aggregate' = 1), "
                       "sorting_key Array(String), query String"),
       projection_rows},
  };
}

}  // namespace stoa
