#pragma once

#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <thread>

#include "engine/logged_statement.h"
#include "stoa/planner/planner.h"

namespace stoa {

inline const EntryKey query_log_name{"system", "query_log"};

/// system.query_log: a MergeTree table in a store of its own, so that it shares no commit log with the users' tables.
///
/// A statement only joins a queue, which a thread writes a few seconds later. While that is empty the thread sleeps,
/// and the store is not opened before it is needed. What cannot be written is lost, with a warning. Thread-safe.
class QueryLog {
 public:
  /// Without a data folder nothing is kept.
  explicit QueryLog(const EngineOptions& options);

  /// Writes what is waiting.
  ~QueryLog();
  QueryLog(const QueryLog&) = delete;
  QueryLog& operator=(const QueryLog&) = delete;

  [[nodiscard]] bool is_kept() const { return folder_.has_value(); }

  /// Never waits for the disk: if too much is waiting already, the statement is left out.
  void add(LoggedStatementPtr statement);

  /// Returns when all that was added is durable. Throws if it cannot be written.
  void flush();

  /// What has been written. Throws if the store is damaged.
  [[nodiscard]] StoredTable read();

 private:
  class Files;

  void work();
  [[nodiscard]] Files& files();

  const std::optional<std::filesystem::path> folder_;
  const QueryLogLimits limits_;
  FileSystem& disk_;

  std::mutex flush_mutex_;  ///< Flushes take turns, so that one that finds the queue empty waits for the one before.
  std::mutex files_mutex_;  ///< Guards the next.
  std::unique_ptr<Files> files_;

  std::mutex mutex_;  ///< Guards the rest.
  std::condition_variable changed_;
  std::vector<LoggedStatementPtr> waiting_;
  size_t waiting_bytes_ = 0;
  uint64_t left_out_ = 0;
  bool closing_ = false;
  std::thread thread_;
};

/// The table without its rows.
[[nodiscard]] TablePtr query_log_table();

}  // namespace stoa
