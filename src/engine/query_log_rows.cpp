#include <algorithm>
#include <map>
#include <ranges>

#include "engine/logged_statement.h"
#include "stoa/base/text.h"
#include "stoa/base/time_zone.h"
#include "stoa/catalog/catalog.h"
#include "stoa/columns/builder.h"
#include "stoa/sql/lexer.h"
#include "stoa/sql/normalize.h"
#include "stoa/sql/parser.h"
#include "stoa/sql/secrets.h"

// The columns of system.query_log.
namespace stoa {
namespace {

// RowWriter::add fills the stored columns in this order.
constexpr std::string_view definition = R"(
CREATE TABLE query_log (
  type Enum8('QueryStart' = 1, 'QueryFinish' = 2, 'ExceptionBeforeStart' = 3, 'ExceptionWhileProcessing' = 4),
  event_date Date, event_time DateTime, event_time_microseconds DateTime64(6),
  query_start_time DateTime, query_start_time_microseconds DateTime64(6), query_duration_ms UInt64,
  read_rows UInt64, read_bytes UInt64, written_rows UInt64, written_bytes UInt64,
  result_rows UInt64, result_bytes UInt64, memory_usage UInt64,
  current_database LowCardinality(String), query String, normalized_query_hash UInt64,
  query_kind LowCardinality(String), databases Array(LowCardinality(String)), tables Array(LowCardinality(String)),
  columns Array(LowCardinality(String)), exception_code Int32, exception String,
  is_initial_query UInt8, user LowCardinality(String), query_id String, address IPv6, interface UInt8,
  client_name LowCardinality(String), http_user_agent LowCardinality(String), log_comment String,
  Settings Map(LowCardinality(String), LowCardinality(String)),
  scans Array(Tuple(
    table String, table_id UInt64, key_hash UInt64, granules UInt64, groups_left UInt64, granules_of_groups UInt64,
    granules_left UInt64, granules_read UInt64, filters Array(Tuple(column String, share_passed Float32)),
    indexes Array(Tuple(name String, signature UInt64, granules_before UInt64, granules_after UInt64)))),
  hostname LowCardinality(String) ALIAS hostName(), stack_trace String ALIAS '',
  initial_user LowCardinality(String) ALIAS user, initial_query_id String ALIAS query_id,
  initial_address IPv6 ALIAS address, initial_query_start_time DateTime ALIAS query_start_time,
  ProfileEvents Map(LowCardinality(String), UInt64) ALIAS mapFilter((name, amount) -> amount > 0, map(
    'SelectedRows', read_rows, 'SelectedBytes', read_bytes, 'InsertedRows', written_rows,
    'InsertedBytes', written_bytes, 'SelectedMarks', arraySum(scan -> scan.granules_left, scans),
    'SelectedMarksTotal', arraySum(scan -> scan.granules, scans)))
) ENGINE = MergeTree ORDER BY event_time_microseconds)";

constexpr size_t most_message_bytes = 10'000;

/// By the first word, but for those that ClickHouse counts with another.
std::string kind_name(const LoggedStatement& statement) {
  if (!statement.kind) return "";
  if (*statement.kind != Process::Kind::other) return *statement.kind == Process::Kind::select ? "Select" : "Insert";
  static const std::map<std::string, std::string> others{
      {"attach", "Create"},  {"desc", "Describe"},  {"detach", "Drop"},  {"exchange", "Rename"},
      {"kill", "KillQuery"}, {"replace", "Create"}, {"truncate", "Drop"}};
  const std::string word = to_lower(sql::next_token(statement.text, {}).text);
  const auto other = others.find(word);
  return other == others.end() ? to_upper(word.substr(0, 1)) + word.substr(1) : other->second;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::string exception_text(const LoggedStatement& statement, bool has_secret) {
  if (!statement.error) return "";
  const Error& error = *statement.error;
  // A message may quote any part of what was sent.
  const bool may_quote_data = statement.has_data && (!statement.kind || statement.trace.has_started());
  const std::string_view message = has_secret || may_quote_data ? "The message is not logged" : error.what();
  const std::string_view shown = message.substr(0, std::min(message.find_last_not_of('.') + 1, most_message_bytes));
  return fmt::format("Code: {}. DB::Exception: {}{} ({})", std::to_underlying(error.code()), shown,
                     shown.ends_with('?') ? "" : ".", error_name(error.code()));
}

void put(VectorBuilder& to, std::string_view text) { to.strings().push(text); }

template <typename Number>
  requires std::is_arithmetic_v<Number>
void put(VectorBuilder& to, Number number) {
  to.push(number);
}

template <std::invocable<VectorBuilder&> Fill>
void put(VectorBuilder& to, const Fill& fill) {
  fill(to);
}

template <typename... Members>
void put_tuple(VectorBuilder& to, const Members&... members) {
  size_t place = 0;
  (put(to.child(place++), members), ...);
  to.end_row();
}

/// An array, with whatever `put_item` adds for each of `items`.
template <typename Items, typename PutItem>
auto array_of(const Items& items, const PutItem& put_item) {
  return [&](VectorBuilder& to) {
    for (const auto& item : items) put_item(to.child(), item);
    to.end_row();
  };
}

/// Puts each statement's rows into one builder for each column.
class RowWriter {
 public:
  explicit RowWriter(const Schema& columns) {
    for (const Field& column : columns) row_.emplace_back(column.type);
  }

  void add(const LoggedStatement& statement) {
    const std::string shown = sql::hide_secrets(statement.text);
    const std::string_view text = trimmed(shown).substr(0, statement.policy.value().most_text_bytes);
    const uint64_t hash = sql::normalized_hash(text, sql::GeneratedNames::replace);
    const std::string kind = kind_name(statement);
    const std::string exception = exception_text(statement, shown != statement.text);
    const int code = statement.error ? std::to_underlying(statement.error->code()) : 0;
    const auto comment = std::ranges::find(statement.settings, "log_comment", &SettingChange::name);
    const bool is_http = statement.interface == ClientInfo::Interface::http;
    const int64_t ended = statement.ended_at.time_since_epoch().count();
    const int64_t started = ended - statement.duration.count();
    collect_names(statement.trace);

    const auto put_text = [](VectorBuilder& to, const std::string& name) { put(to, name); };
    const auto put_setting = [&](VectorBuilder& to, const SettingChange& change) {
      if (statement.policy->with_settings) put_tuple(to, change.name, change.value);
    };
    const auto put_address = [&](VectorBuilder& to) { to.push(address_of(statement.address)); };
    for (const LogType type : {LogType::start, statement.type()}) {
      const bool is_start = type == LogType::start;
      if (is_start && !statement.has_start_row()) continue;
      const int64_t time = is_start ? started : ended;
      const auto at_end = [&]<typename T>(const T& value) { return is_start ? T{} : value; };
      const auto put_scan = [&](VectorBuilder& to, const Trace::Scan& scan) {
        if (!is_start) add_scan(to, scan, statement.trace);
      };
      put_row(std::to_underlying(type), TimeZone::system().to_local(time / million) / day_seconds, time / million, time,
              started / million, started, (time - started) / 1000, at_end(statement.read_rows),
              at_end(statement.read_bytes), at_end(statement.written_rows), at_end(statement.written_bytes),
              at_end(statement.result_rows), at_end(statement.result_bytes), at_end(statement.peak_memory),
              statement.database, text, hash, kind, array_of(databases_, put_text), array_of(tables_, put_text),
              array_of(columns_, put_text), at_end(code), at_end(exception), statement.is_initial ? 1 : 0,
              statement.user, statement.id, put_address, std::to_underlying(statement.interface),
              is_http ? none : statement.program, is_http ? statement.program : none,
              comment == statement.settings.end() ? none : comment->value, array_of(statement.settings, put_setting),
              array_of(statement.trace.scans(), put_scan));
    }
  }

  [[nodiscard]] Batch finish() {
    Batch batch{.rows = row_.front().size()};
    for (VectorBuilder& column : row_) batch.columns.push_back(column.finish());
    return batch;
  }

 private:
  static constexpr int64_t million = 1'000'000;
  static constexpr int64_t day_seconds = 86'400;
  static constexpr std::string_view none{};

  template <typename... Values>
  void put_row(const Values&... values) {
    STOA_ASSERT(sizeof...(values) == row_.size());
    size_t place = 0;
    (put(row_[place++], values), ...);
  }

  void collect_names(const Trace& trace) {
    const auto lists = {&databases_, &tables_, &columns_};
    for (auto* names : lists) names->clear();
    for (const Trace::Name& name : trace.names()) {
      databases_.push_back(name.key.database);
      if (!name.key.name.empty()) tables_.push_back(full_name(name.key));
    }
    for (const Trace::Scan& scan : trace.scans()) {
      for (const size_t column : scan.columns) {
        columns_.push_back(scan.table + '.' + quoted_name(scan.report.layout->columns[column].name));
      }
    }
    for (auto* names : lists) {
      std::ranges::sort(*names);
      names->erase(std::ranges::unique(*names).begin(), names->end());
    }
  }

  void add_scan(VectorBuilder& to, const Trace::Scan& scan, const Trace& trace) {
    const ScanReport& report = scan.report;
    const PartLayout& layout = *report.layout;
    const auto name = std::ranges::find_if(
        trace.names(), [&](const Trace::Name& other) { return other.id != 0 && full_name(other.key) == scan.table; });
    const auto [hash, is_new] = key_hashes_.try_emplace(&layout);
    if (is_new) hash->second = key_hash(layout);
    const auto put_filter = [&](VectorBuilder& list, const ScanReport::Filter& filter) {
      put_tuple(list, layout.columns[filter.column].name, filter.share_passed);
    };
    const auto put_index = [&](VectorBuilder& list, const ScanReport::Index& use) {
      const SkipIndex& index = layout.indexes[use.place];
      put_tuple(list, index.name, index.signature, use.granules_before, use.granules_after);
    };
    put_tuple(to, scan.table, name == trace.names().end() ? 0 : name->id, hash->second, report.granules,
              report.groups_left, report.granules_of_groups, report.granules_left, report.granules_read,
              array_of(report.filters, put_filter), array_of(report.indexes, put_index));
  }

  const Value& address_of(const std::string& text) {
    const auto [address, is_new] = addresses_.try_emplace(text, 0);
    // A scope, as in fe80::1%eth0, is no part of the address.
    if (is_new && !text.empty()) address->second = value_from_text(TypeId::ipv6, text.substr(0, text.find('%')));
    return address->second;
  }

  std::vector<VectorBuilder> row_;
  std::vector<std::string> databases_;
  std::vector<std::string> tables_;
  std::vector<std::string> columns_;
  std::map<const PartLayout*, uint64_t> key_hashes_;
  std::map<std::string, Value> addresses_;
};

}  // namespace

sql::CreateTable query_log_definition() { return std::get<sql::CreateTable>(sql::parse_statement(definition).node); }

Batch query_log_rows(std::span<const LoggedStatementPtr> statements, const Schema& columns) {
  RowWriter writer(columns);
  for (const LoggedStatementPtr& statement : statements) writer.add(*statement);
  return writer.finish();
}

}  // namespace stoa
