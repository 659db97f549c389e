#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "stoa/base/query_control.h"
#include "stoa/catalog/catalog.h"

namespace stoa {

struct EngineState;

/// How a refreshable view is doing, for system.view_refreshes.
struct RefreshStatus {
  EntryKey name;
  std::string_view state;
  std::optional<WallTime> last_success;
  std::chrono::milliseconds last_success_took{0};
  std::optional<WallTime> last_attempt;
  WallTime next;
  std::optional<Error> error;
  uint64_t failures = 0;

  /// Of the running or the last refresh. Null before the first.
  std::shared_ptr<QueryControl> control;
};

/// Runs the refreshes of all refreshable views, which it knows by their ids. Its threads start with the first such
/// view, and sleep until one is due. Thread-safe.
class Refresher {
 public:
  explicit Refresher(EngineState& engine);
  ~Refresher();
  Refresher(const Refresher&) = delete;
  Refresher& operator=(const Refresher&) = delete;

  /// To be called when views may have come, changed or gone. Returns when no view that is gone is being refreshed.
  void follow_catalog();

  /// Has a new view refresh as soon as those that it depends on have.
  void fill(uint64_t view);

  /// Refreshes now, or after the refresh that is running, whatever the schedule says.
  void request(uint64_t view);
  void cancel(uint64_t view);

  /// Stopping cancels too.
  void set_stopped(uint64_t view, bool stopped);

  /// Returns when the view has no refresh running or due. Throws if its last one failed.
  void wait(uint64_t view, QueryControl& control);

  [[nodiscard]] std::vector<RefreshStatus> statuses() const;

 private:
  struct Task : RefreshStatus {
    TablePtr view;
    WallTime turn;
    bool is_running = false;
    bool is_requested = false;
    bool is_stopped = false;
    bool is_gone = false;

    void schedule(WallTime started, WallTime ended);
    void cancel() const;
  };

  void change(uint64_t view, const std::function<void(Task&)>& edit);

  // These require the lock.
  void read_catalog(const CatalogView& catalog);
  [[nodiscard]] std::string_view obstacle(const Task& task) const;
  [[nodiscard]] bool is_due(const Task& task) const;
  void run(Task& task, std::unique_lock<std::mutex>& lock);

  void work();

  EngineState& engine_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<uint64_t, Task> tasks_;
  uint64_t views_version_ = 0;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace stoa
