#include "engine/query_log.h"

#include <spdlog/spdlog.h>

#include "engine/state.h"
#include "stoa/base/time_zone.h"
#include "stoa/catalog/catalog.h"
#include "stoa/sql/printer.h"
#include "stoa/storage/merge_scheduler.h"
#include "stoa/storage/part_writer.h"

namespace stoa {
namespace {

using namespace std::chrono_literals;

constexpr auto flush_delay = 7500ms;

/// With this much waiting the thread does not wait for more.
constexpr size_t flush_bytes = 8 << 20;
constexpr size_t most_waiting_bytes = 64 << 20;

/// Old rows go a partition at a time, and one takes this share of the limits on age and size.
constexpr int partitions_in_limit = 16;

const EntryKey stored_name{std::string(default_database), query_log_name.name};

std::string text_of(const Table& table) { return sql::to_sql(sql::Statement{.node = table.definition()}); }

uint64_t bytes_of(const PartitionParts& parts) {
  uint64_t bytes = 0;
  parts.for_each([&](uint64_t, const StoredPartPtr& part) { bytes += part->size.bytes; });
  return bytes;
}

/// That of its oldest rows.
std::chrono::milliseconds age_of(const PartitionParts& parts) {
  return wall_time_now() - oldest_first(parts).front()->oldest_insert_at;
}

}  // namespace

/// The open store. The table has no partition key: its partitions are numbered in the order of their making.
class QueryLog::Files {
 public:
  Files(FileSystem& disk, const std::filesystem::path& folder, const QueryLogLimits& limits)
      : limits_(limits),
        catalog_({.folder = folder, .files = &disk}, bind_definition),
        table_(open_table()),
        merges_(catalog_.store(), 1) {
    drop_old();
  }

  void append(std::span<const LoggedStatementPtr> statements) {
    const Batch rows = query_log_rows(statements, stored_schema(*table_));
    QueryControl control;
    const WrittenPart written = catalog_.store().write(Effort::light, small_part_bytes, [&](ByteSink& out) {
      return write_part({&rows, 1}, {.layout = *table_->layout, .out = out, .control = control});
    });
    drop_old(written.size.bytes);
    const std::string partition = open_partition();
    catalog_.store().commit({.inserted = {{table_->id, {partition, partition}, written, table_->layout}}});
  }

  [[nodiscard]] StoredTable read() const {
    return StoredTable::of(full_name(query_log_name), table_, catalog_.view().parts(*table_).all());
  }

 private:
  /// A log with other columns, which another version has left, is begun anew.
  [[nodiscard]] TablePtr open_table() {
    TablePtr stored = catalog_.view().find_table(stored_name);
    TablePtr wanted = catalog_.define(query_log_definition());
    if (stored && text_of(*stored) == text_of(*wanted)) return stored;
    catalog_.create_table(stored_name, wanted, sql::CreateMode::or_replace);
    return wanted;
  }

  /// The last, unless it has had its share.
  [[nodiscard]] std::string open_partition() const {
    const CatalogView view = catalog_.view();
    const TableParts& table = view.parts(*table_);
    std::optional<std::string> open;
    table.partitions.for_each([&](const std::string& id, const PartitionParts& parts) {
      const bool has_room = bytes_of(parts) < limits_.bytes / partitions_in_limit &&
                            age_of(parts) < std::chrono::milliseconds(limits_.age) / partitions_in_limit;
      open = has_room ? std::optional(id) : std::nullopt;
    });
    return open.value_or(fmt::format("{:012}", table.last_number + 1));
  }

  /// Drops the partitions that are too old, and then the oldest until `coming` more bytes fit.
  void drop_old(uint64_t coming = 0) {
    const CatalogView view = catalog_.view();
    const auto& partitions = view.parts(*table_).partitions;
    uint64_t bytes = coming;
    partitions.for_each([&](const std::string&, const PartitionParts& parts) { bytes += bytes_of(parts); });
    Edit edit;
    partitions.for_each([&](const std::string& id, const PartitionParts& parts) {
      if (bytes <= limits_.bytes && age_of(parts) <= limits_.age) return;
      bytes -= bytes_of(parts);
      edit.dropped.push_back({table_->id, id});
    });
    if (!edit.dropped.empty()) catalog_.store().commit(std::move(edit));
  }

  QueryLogLimits limits_;
  Catalog catalog_;
  TablePtr table_;
  MergeScheduler merges_;
};

QueryLog::QueryLog(const EngineOptions& options)
    : folder_(options.data_folder && options.query_log.bytes > 0 ? std::optional(*options.data_folder / "query_log")
                                                                 : std::nullopt),
      limits_(options.query_log),
      disk_(*options.files) {
  if (is_kept()) thread_ = std::thread([this] { work(); });
}

QueryLog::~QueryLog() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void QueryLog::add(LoggedStatementPtr statement) {
  const size_t bytes = statement->byte_size();
  const std::scoped_lock lock(mutex_);
  if (waiting_bytes_ >= most_waiting_bytes) {
    ++left_out_;
    return;
  }
  waiting_.push_back(std::move(statement));
  const size_t before = std::exchange(waiting_bytes_, waiting_bytes_ + bytes);
  if (before == 0 || (before < flush_bytes && waiting_bytes_ >= flush_bytes)) changed_.notify_one();
}

void QueryLog::flush() {
  // The memory is not that of the statement that happens to ask.
  const MemoryScope memory(nullptr);
  const std::scoped_lock turn(flush_mutex_);
  std::unique_lock lock(mutex_);
  const std::vector<LoggedStatementPtr> statements = std::exchange(waiting_, {});
  const uint64_t left_out = std::exchange(left_out_, 0);
  waiting_bytes_ = 0;
  changed_.notify_one();
  lock.unlock();

  if (left_out > 0) spdlog::warn("The query log could not keep up, and lacks {} statements", left_out);
  if (!statements.empty()) files().append(statements);
}

void QueryLog::work() {
  std::unique_lock lock(mutex_);
  while (!closing_ || !waiting_.empty()) {
    changed_.wait(lock, [&] { return closing_ || !waiting_.empty(); });
    changed_.wait_for(lock, flush_delay, [&] { return closing_ || waiting_.empty() || waiting_bytes_ >= flush_bytes; });
    const size_t count = waiting_.size();
    if (count == 0) continue;
    lock.unlock();
    try {
      flush();
    } catch (...) {
      spdlog::warn("The query log cannot be written, and lacks {} statements: {}", count, current_error().what());
    }
    lock.lock();
  }
}

QueryLog::Files& QueryLog::files() {
  const MemoryScope memory(nullptr);
  const std::scoped_lock lock(files_mutex_);
  try {
    if (!files_) files_ = std::make_unique<Files>(disk_, folder_.value(), limits_);
  } catch (const Error& error) {
    throw error.at("The query log").with_hint(fmt::format("Without {} it starts anew.", folder_.value().string()));
  }
  return *files_;
}

StoredTable QueryLog::read() {
  if (folder_ && disk_.exists(*folder_)) return files().read();
  return {.name = full_name(query_log_name), .definition = query_log_table()};
}

TablePtr query_log_table() {
  static const TablePtr table =
      std::make_shared<const Table>(define_table(query_log_definition(), TimeZone::system(), bind_definition));
  return table;
}

}  // namespace stoa
