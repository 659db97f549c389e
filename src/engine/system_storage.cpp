#include <algorithm>

#include "engine/system_tables.h"
#include "stoa/planner/input.h"
#include "stoa/storage/part_facts.h"

// The system tables about parts and the work on them.
namespace stoa {
namespace {

/// The lowest and highest value of the partition key's column that `is_wanted`, in whole days or seconds.
void add_range(const StoredPart& part, const PartLayout& layout, bool (Type::*is_wanted)() const, Value::List& row) {
  std::vector<size_t> columns = used_columns(layout.partition_key);
  std::erase_if(columns, [&](size_t column) { return !(layout.columns[column].type.*is_wanted)(); });
  const ValueRange range = columns.size() == 1 ? column_range(part.part, layout, columns[0]) : ValueRange();
  for (const Value& end : {range.low, range.high}) {
    if (end.is_null()) {
      row.emplace_back(0);
      continue;
    }
    const Type& type = layout.columns[columns[0]].type;
    auto number = end.as<int64_t>();
    for (size_t digit = 0; digit < type.scale(); ++digit) number /= 10;
    row.emplace_back(std::clamp<int64_t>(number, 0, type.is_date() ? UINT16_MAX : UINT32_MAX));
  }
}

template <Detail detail>
SystemRows part_rows(const StatementContext& context) {
  SystemRows rows;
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
      if (detail == Detail::without) continue;
      add_range(*part, *table->layout, &Type::is_date, rows.back());
      add_range(*part, *table->layout, &Type::is_datetime, rows.back());
      rows.back().emplace_back(primary_index_bytes(*part->part));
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

SystemRows merge_rows(const StatementContext& context) {
  SystemRows rows;
  const std::vector<RunningMerge> merges = context.merges().running();
  for (const auto& [name, table] : context.view().tables()) {
    for (const RunningMerge& merge : merges) {
      if (merge.table == table->id) rows.push_back(merge_row(name, merge));
    }
  }
  return rows;
}

SystemRows detached_part_rows(const StatementContext& context) {
  SystemRows rows;
  for (const NamedTable& named : context.view().stored_tables()) {
    context.view().parts(*named.table).detached.for_each([&](const std::string& name, const StoredPartPtr& part) {
      rows.push_back({named.name.database, named.name.name, part->partition.id, name, part->size.bytes,
                      seconds_of(part->written_at), "default", "", part->first_number, part->last_number, part->level});
    });
  }
  return rows;
}

SystemRows mutation_rows(const StatementContext& context) {
  std::map<TableId, EntryKey> names;
  for (const auto& [name, table] : context.view().stored_tables()) names[table->id] = name;
  SystemRows rows;
  for (const MutationLog::Entry& entry : context.session().engine.mutations.entries()) {
    const auto name = names.find(entry.table);
    if (name == names.end()) continue;
    rows.push_back({name->second.database, name->second.name, fmt::format("mutation_{}.txt", entry.number),
                    entry.command, seconds_of(entry.time), Value::List(), 0, 1, 0, "", 0, ""});
  }
  return rows;
}

Value::List refresh_row(const RefreshStatus& status) {
  const auto time = [](const std::optional<WallTime>& when) { return when ? Value(seconds_of(*when)) : Value(); };
  const QueryControl none;
  const QueryControl& control = status.control ? *status.control : none;
  const uint64_t read = control.read_rows;
  const uint64_t total = std::max(read, control.total_rows_to_read.load());
  return {status.name.database,
          status.name.name,
          status.state,
          time(status.last_success),
          status.last_success ? Value(status.last_success_took.count()) : Value(),
          time(status.last_attempt),
          time(std::max(status.next, wall_time_now())),
          status.error ? status.error->what() : "",
          status.failures,
          total == 0 ? 0.0 : static_cast<double>(read) / static_cast<double>(total),
          read,
          control.read_bytes.load(),
          total,
          control.written_rows.load(),
          control.written_bytes.load()};
}

SystemRows refresh_rows(const StatementContext& context) {
  SystemRows rows;
  for (const RefreshStatus& status : context.session().engine.refresher.statuses()) rows.push_back(refresh_row(status));
  return rows;
}

}  // namespace

std::vector<SystemTable> system_storage() {
  return {
      {"detached_parts", "SystemDetachedParts",
       parse_structure(
           "database String, table String, partition_id Nullable(String), name String, bytes_on_disk UInt64, "
           "modification_time DateTime, disk String, reason Nullable(String), min_block_number Nullable(Int64), "
           "max_block_number Nullable(Int64), level Nullable(UInt32)"),
       detached_part_rows},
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
      {"parts", "SystemParts",
       parse_structure(
           "partition String, name String, part_type String, active UInt8, marks UInt64, rows UInt64, "
           "bytes_on_disk UInt64, data_compressed_bytes UInt64, data_uncompressed_bytes UInt64, "
           "modification_time DateTime, partition_id String, min_block_number Int64, max_block_number Int64, "
           "level UInt32, data_version UInt64, database String, table String, engine String, disk_name String, "
           "bytes UInt64, part_name String, has_lightweight_delete UInt8, min_date Date, max_date Date, "
           "min_time DateTime, max_time DateTime, primary_key_bytes_in_memory UInt64"),
       part_rows<Detail::without>, "min_date", part_rows<Detail::with>},
      {"view_refreshes", "SystemViewRefreshes",
       parse_structure(
           "database String, view String, status String, last_success_time Nullable(DateTime), "
           "last_success_duration_ms Nullable(UInt64), last_refresh_time Nullable(DateTime), "
           "next_refresh_time Nullable(DateTime), exception String, retry UInt64, progress Nullable(Float64), "
           "read_rows Nullable(UInt64), read_bytes Nullable(UInt64), total_rows Nullable(UInt64), "
           "written_rows Nullable(UInt64), written_bytes Nullable(UInt64)"),
       refresh_rows},
  };
}

}  // namespace stoa
