#include "engine/system_tables.h"

#include <algorithm>

#include "stoa/base/text.h"
#include "stoa/columns/builder.h"
#include "stoa/functions/registry.h"
#include "stoa/planner/input.h"
#include "stoa/sql/printer.h"

namespace stoa {
namespace {

using Rows = std::vector<Value::List>;

struct SystemTable {
  std::string_view name;
  std::string_view engine;
  Schema schema;

  /// Null for a table without an end.
  Rows (*rows)(const StatementContext&);
};

std::span<const SystemTable> system_tables();

int64_t seconds_of(WallTime time) { return std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count(); }

const sql::ExprPtr& primary_key(const Table& table) {
  return table.storage.primary_key ? table.storage.primary_key : table.storage.order_by;
}

bool has_visible_parts(const Table& table) { return table.engine().ends_with("MergeTree"); }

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

Rows one_rows(const StatementContext& /*context*/) { return {Value::List(1, 0)}; }

Rows database_rows(const StatementContext& context) {
  Rows rows;
  for (const Database& database : context.view().databases()) {
    rows.push_back({database.name, "Atomic", "Atomic", database.comment, database.name});
  }
  return rows;
}

/// Those of the catalog, the session's and the system's.
std::vector<NamedTable> all_tables(const StatementContext& context) {
  std::vector<NamedTable> tables = context.view().tables();
  std::ranges::move(context.temporary_tables(), std::back_inserter(tables));
  for (const SystemTable& table : system_tables()) {
    tables.push_back({{std::string(system_database), std::string(table.name)},
                      std::make_shared<const Table>(
                          Table{.columns = plain_columns(table.schema),
                                .storage = {.engine = sql::NamedCall{.name = std::string(table.engine)}}})});
  }
  return tables;
}

Value::List table_row(const EntryKey& name, const Table& table, const StatementContext& context) {
  PartSize total;
  const bool is_stored = table.layout != nullptr;
  const std::vector<StoredPartPtr> all = is_stored ? context.parts_of(table).all() : std::vector<StoredPartPtr>();
  for (const StoredPartPtr& part : all) {
    total.rows += part->part->live_rows();
    total.bytes += part->size.bytes;
    total.plain_bytes += part->size.plain_bytes;
    total.granules += part->size.granules;
  }
  const auto if_stored = [&](uint64_t number) { return is_stored ? Value(number) : Value(); };
  return {name.database,
          name.name,
          table.engine(),
          table.temporary,
          name.database == system_database ? ""
                                           : sql::to_sql(table.create_statement({name.database, name.name}),
                                                         sql::Layout::one_line, table.home_database),
          table.kind() == sql::ObjectKind::table ? sql::to_sql(table.storage) : "",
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
          table.view ? sql::to_sql(*table.view) : ""};
}

Rows table_rows(const StatementContext& context) {
  Rows rows;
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
          "ClickHouse: " + (source ? full_name({source->database, source->table}) : sql::to_sql(*definition.source)),
          lifetime.first,
          lifetime.second,
          std::chrono::system_clock::to_time_t(state.loaded_at),
          state.error,
          table.comment};
}

Rows dictionary_rows(const StatementContext& context) {
  Rows rows;
  for (const auto& [name, table] : context.view().tables()) {
    if (table->dictionary) {
      rows.push_back(dictionary_row(name, *table, context.session().engine.dictionaries.state(table)));
    }
  }
  return rows;
}

void add_column_rows(const EntryKey& name, const Table& table, Rows& rows) {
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
  }
}

Rows column_rows(const StatementContext& context) {
  Rows rows;
  for (const auto& [name, table] : all_tables(context)) add_column_rows(name, *table, rows);
  return rows;
}

Rows part_rows(const StatementContext& context) {
  Rows rows;
  for (const auto& [name, table] : context.view().tables()) {
    if (!has_visible_parts(*table)) continue;
    for (const StoredPartPtr& part : context.view().parts(*table).all()) {
      const PartSize& size = part->size;
      rows.push_back({part->partition.label,
                      part->part->name(),
                      part->in_memory() ? "InMemory" : "Compact",
                      1,
                      size.granules,
                      size.rows,
                      size.bytes,
                      size.bytes,
                      size.plain_bytes,
                      seconds_of(part->written_at),
                      part->partition.id,
                      part->first_number,
                      part->last_number,
                      part->level,
                      part->first_number,
                      name.database,
                      name.name,
                      table->engine(),
                      "default",
                      size.bytes,
                      part->part->name(),
                      !part->deleted.empty()});
    }
  }
  return rows;
}

Value::List merge_row(const EntryKey& name, const RunningMerge& merge) {
  PartSize total;
  uint32_t level = 0;
  Value::List sources;
  for (const StoredPartPtr& part : merge.inputs) {
    total.rows += part->size.rows;
    total.bytes += part->size.bytes;
    total.granules += part->size.granules;
    level = std::max(level, part->level + 1);
    sources.emplace_back(part->part->name());
  }
  const StoredPart& first = *merge.inputs.front();
  const double progress = std::min(1.0, static_cast<double>(merge.rows_read) / static_cast<double>(total.rows));
  return {name.database,
          name.name,
          merge.elapsed_seconds,
          progress,
          merge.inputs.size(),
          sources,
          part_name(first.partition, first.first_number, merge.inputs.back()->last_number, level),
          first.partition.id,
          first.partition.label,
          0,
          total.bytes,
          total.granules,
          merge.rows_read,
          merge.peak_memory,
          "Regular"};
}

Rows merge_rows(const StatementContext& context) {
  Rows rows;
  const std::vector<RunningMerge> merges = context.merges().running();
  for (const auto& [name, table] : context.view().tables()) {
    for (const RunningMerge& merge : merges) {
      if (merge.table == table->id) rows.push_back(merge_row(name, merge));
    }
  }
  return rows;
}

Rows detached_part_rows(const StatementContext& context) {
  Rows rows;
  for (const NamedTable& named : context.view().stored_tables()) {
    context.view().parts(*named.table).detached.for_each([&](const std::string& name, const StoredPartPtr& part) {
      rows.push_back({named.name.database, named.name.name, part->partition.id, name, part->size.bytes,
                      seconds_of(part->written_at), "default", "", part->first_number, part->last_number, part->level});
    });
  }
  return rows;
}

Rows mutation_rows(const StatementContext& context) {
  std::map<TableId, EntryKey> names;
  for (const auto& [name, table] : context.view().stored_tables()) names[table->id] = name;
  Rows rows;
  for (const MutationLog::Entry& entry : context.session().engine.mutations.entries()) {
    const auto name = names.find(entry.table);
    if (name == names.end()) continue;
    rows.push_back({name->second.database, name->second.name, fmt::format("mutation_{}.txt", entry.number),
                    entry.command, seconds_of(entry.time), Value::List(), 0, 1, 0, "", 0, ""});
  }
  return rows;
}

Rows setting_rows(const StatementContext& context) {
  Rows rows;
  for (const SettingDescription& setting : context.settings().describe_all()) {
    rows.push_back({setting.name, setting.value, setting.changed, setting.description, Value(), Value(),
                    context.settings().readonly == 1, setting.type, setting.default_value, "", 0});
  }
  return rows;
}

Rows function_rows(const StatementContext& /*context*/) {
  Rows rows;
  const auto add = [&](const auto& function, bool is_aggregate, bool any_case) {
    const FunctionExample& example = function.example;
    rows.push_back({function.name, is_aggregate, any_case, "", function.doc,
                    example.sql.empty() ? ""
                                        : fmt::format("SELECT {}{}\n{}", example.sql,
                                                      is_aggregate ? " FROM numbers(10)" : "", example.result)});
    for (const std::string& alias : function.aliases) rows.push_back({alias, is_aggregate, 1, function.name, "", ""});
  };
  for (const FunctionDefinition& function : FunctionRegistry::instance().all()) add(function, false, function.any_case);
  for (const AggregateDefinition& function : aggregate_functions()) add(function, true, true);
  return rows;
}

Rows format_rows(const StatementContext& /*context*/) {
  Rows rows;
  for (const Format& format : Format::all()) rows.push_back({format.name, format.readable(), format.writable()});
  return rows;
}

std::span<const SystemTable> system_tables() {
  static const std::vector<SystemTable> tables{
      {"columns", "SystemColumns",
       parse_structure("database String, table String, name String, type String, position UInt64, default_kind String, "
                       "default_expression String, comment String, is_in_partition_key UInt8, is_in_sorting_key UInt8, "
                       "is_in_primary_key UInt8, is_in_sampling_key UInt8, compression_codec String, column String"),
       column_rows},
      {"databases", "SystemDatabases",
       parse_structure("name String, engine String, engine_full String, comment String, database String"),
       database_rows},
      {"detached_parts", "SystemDetachedParts",
       parse_structure(
           "database String, table String, partition_id Nullable(String), name String, bytes_on_disk UInt64, "
           "modification_time DateTime, disk String, reason Nullable(String), min_block_number Nullable(Int64), "
           "max_block_number Nullable(Int64), level Nullable(UInt32)"),
       detached_part_rows},
      {"dictionaries", "SystemDictionaries",
       parse_structure(
           "database String, name String, status Enum8('NOT_LOADED' = 0, 'LOADED' = 1, 'FAILED' = 2), type String, "
           "`key.names` Array(String), `key.types` Array(String), `attribute.names` Array(String), "
           "`attribute.types` Array(String), bytes_allocated UInt64, element_count UInt64, source String, "
           "lifetime_min UInt64, lifetime_max UInt64, last_successful_update_time DateTime, last_exception String, "
           "comment String"),
       dictionary_rows},
      {"formats", "SystemFormats", parse_structure("name String, is_input UInt8, is_output UInt8"), format_rows},
      {"functions", "SystemFunctions",
       parse_structure("name String, is_aggregate UInt8, case_insensitive UInt8, alias_to String, description String, "
                       "examples String"),
       function_rows},
      {"merges", "SystemMerges",
       parse_structure(
           "database String, table String, elapsed Float64, progress Float64, num_parts UInt64, "
           "source_part_names Array(String), result_part_name String, partition_id String, partition String, "
           "is_mutation UInt8, total_size_bytes_compressed UInt64, total_size_marks UInt64, rows_read UInt64, "
           "memory_usage UInt64, merge_type String"),
       merge_rows},
      {"mutations", "SystemMutations",
       parse_structure("database String, table String, mutation_id String, command String, create_time DateTime, "
                       "parts_to_do_names Array(String), parts_to_do Int64, is_done UInt8, is_killed UInt8, "
                       "latest_failed_part String, latest_fail_time DateTime, latest_fail_reason String"),
       mutation_rows},
      {"numbers", "SystemNumbers", endless_numbers().schema, nullptr},
      {"numbers_mt", "SystemNumbers", endless_numbers().schema, nullptr},
      {"one", "SystemOne", parse_structure("dummy UInt8"), one_rows},
      {"parts", "SystemParts",
       parse_structure(
           "partition String, name String, part_type String, active UInt8, marks UInt64, rows UInt64, "
           "bytes_on_disk UInt64, data_compressed_bytes UInt64, data_uncompressed_bytes UInt64, "
           "modification_time DateTime, partition_id String, min_block_number Int64, max_block_number Int64, "
           "level UInt32, data_version UInt64, database String, table String, engine String, disk_name String, "
           "bytes UInt64, part_name String, has_lightweight_delete UInt8"),
       part_rows},
      {"settings", "SystemSettings",
       parse_structure("name String, value String, changed UInt8, description String, min Nullable(String), "
                       "max Nullable(String), readonly UInt8, type String, `default` String, alias_for String, "
                       "is_obsolete UInt8"),
       setting_rows},
      {"tables", "SystemTables",
       parse_structure(
           "database String, name String, engine String, is_temporary UInt8, create_table_query String, "
           "engine_full String, partition_key String, sorting_key String, primary_key String, "
           "sampling_key String, storage_policy String, total_rows Nullable(UInt64), "
           "total_bytes Nullable(UInt64), total_bytes_uncompressed Nullable(UInt64), parts Nullable(UInt64), "
           "active_parts Nullable(UInt64), total_marks Nullable(UInt64), comment String, has_own_data UInt8, "
           "table String, as_select String"),
       table_rows},
      {"zeros", "SystemZeros", endless_zeros().schema, nullptr},
      {"zeros_mt", "SystemZeros", endless_zeros().schema, nullptr},
  };
  return tables;
}

const SystemTable* find_system_table(std::string_view name) {
  const auto found = std::ranges::find(system_tables(), name, &SystemTable::name);
  return found == system_tables().end() ? nullptr : &*found;
}

}  // namespace

bool is_system_table(std::string_view name) { return find_system_table(name) != nullptr; }

ReadTable system_table(const std::string& name, const StatementContext& context) {
  const SystemTable* table = find_system_table(name);
  if (table == nullptr) {
    std::vector<std::string> names;
    for (const SystemTable& other : system_tables()) names.emplace_back(other.name);
    throw Error(ErrorCode::unknown_table, "Table system.{} does not exist", quoted_name(name))
        .with_hint(suggestion(name, names));
  }
  if (table->rows == nullptr) return table->engine == "SystemZeros" ? endless_zeros() : endless_numbers();
  const auto open = [table, &context](QueryControl& control) {
    const Batch batch = batch_of(table->schema, table->rows(context));
    control.read_rows += batch.rows;
    control.read_bytes += batch.byte_size();
    return source_of({batch});
  };
  return {.schema = table->schema, .read = {.name = "system." + name, .open = open}};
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
