#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "stoa/base/query_control.h"

namespace stoa {

/// What is counted since the server started, under ClickHouse's names.
enum class Event : uint8_t {
  query,
  select_query,
  insert_query,
  failed_query,
  query_microseconds,
  selected_rows,
  selected_bytes,
  inserted_rows,
  inserted_bytes,
};

/// A running statement. What it points to lasts as long as it is listed.
struct Process {
  enum class Kind : uint8_t { select, insert, other };

  /// Empty for one that Activity is to name.
  std::string id;
  std::string_view user;
  Kind kind = Kind::other;

  /// Without the data of an INSERT.
  std::string_view text;
  std::string database;
  QueryControl* control = nullptr;

  /// Whether it may run however many others do.
  bool is_urgent = false;

  /// Whether a client sent it, and not another server for a statement of its own.
  bool is_initial = true;
  bool is_killed = false;
};

/// The statements that run now, and the counts of those that ran. Thread-safe.
class Activity {
 public:
  /// `most` 0 is no limit.
  explicit Activity(size_t most) : most_(most) {}

  /// Lists `process` while `work` runs, and then counts it. Throws if one with its id is running, or too many are.
  void run(Process process, const std::function<void()>& work);

  /// `visit` must be quick: no statement starts or ends meanwhile.
  void for_each(const std::function<void(const Process&)>& visit) const;

  /// Cancels the statement, if it is still running.
  void kill(const std::string& id);

  /// Whether it was killed, and has yet to end.
  [[nodiscard]] bool is_ending(const std::string& id) const;

  [[nodiscard]] uint64_t count(Event event) const { return counts_[static_cast<size_t>(event)]; }

 private:
  void add(Event event, uint64_t amount) { counts_[static_cast<size_t>(event)] += amount; }
  void count_ended(const Process& process);

  const size_t most_;
  mutable std::mutex mutex_;
  std::map<std::string_view, Process*> running_;
  size_t limited_ = 0;  ///< Those of them that are not urgent.
  std::atomic<uint64_t> last_unnamed_ = 0;
  std::array<std::atomic<uint64_t>, static_cast<size_t>(Event::inserted_bytes) + 1> counts_{};
};

}  // namespace stoa
