#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>

#include "engine/activity.h"
#include "stoa/base/error.h"
#include "stoa/engine/engine.h"
#include "stoa/execution/trace.h"
#include "stoa/sql/statement.h"

namespace stoa {

/// The `type` of a row of system.query_log.
enum class LogType : uint8_t { start = 1, finish, failure_before_start, failure };

/// What the settings `log_*` ask for.
struct LogPolicy {
  explicit LogPolicy(const Settings& settings);

  /// Without a look-up, if none of them has been changed.
  [[nodiscard]] static LogPolicy of(const Settings& settings);

  bool is_on;
  bool with_settings;
  LogType least_type;
  uint64_t least_milliseconds;
  uint64_t most_text_bytes;
};

/// A statement as its own thread leaves it. All that takes time is put off until its rows are made.
struct LoggedStatement {
  /// Fills in what is known at its end. Returns false if its settings leave it out of the log.
  [[nodiscard]] bool finish(const Settings& used, const QueryControl& control);

  [[nodiscard]] LogType type() const;
  [[nodiscard]] bool has_start_row() const;

  /// About the memory that it holds.
  [[nodiscard]] size_t byte_size() const;

  std::string id;
  std::string user;
  std::string database;
  ClientInfo::Interface interface = ClientInfo::Interface::local;
  std::string address;
  std::string program;
  bool is_initial = true;  ///< As in Process.

  /// Without the data of an INSERT, but still with its secrets.
  std::string text;

  /// Absent if it could not be parsed.
  std::optional<Process::Kind> kind;

  /// Whether rows came with it, which an error may quote.
  bool has_data = false;
  std::optional<Error> error;
  Trace trace;

  std::optional<LogPolicy> policy;
  std::vector<SettingChange> settings;
  std::chrono::sys_time<std::chrono::microseconds> ended_at;
  std::chrono::microseconds duration{};
  uint64_t read_rows = 0;
  uint64_t read_bytes = 0;
  uint64_t written_rows = 0;
  uint64_t written_bytes = 0;
  uint64_t result_rows = 0;
  uint64_t result_bytes = 0;
  uint64_t peak_memory = 0;
};

using LoggedStatementPtr = std::unique_ptr<LoggedStatement>;

/// Of a text that cannot be parsed, the beginning that surely holds no data of an INSERT.
[[nodiscard]] std::string_view before_any_data(std::string_view text);

// query_log_rows.cpp
[[nodiscard]] sql::CreateTable query_log_definition();

/// Their rows, with the stored columns of that table.
[[nodiscard]] Batch query_log_rows(std::span<const LoggedStatementPtr> statements, const Schema& columns);

}  // namespace stoa
