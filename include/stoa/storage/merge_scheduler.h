#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "stoa/base/query_control.h"
#include "stoa/base/task_pool.h"
#include "stoa/storage/store.h"

namespace stoa {

enum class MergeLane : uint8_t;

/// One row of system.merges.
struct RunningMerge {
  TableId table = 0;
  std::vector<StoredPartPtr> inputs;
  double elapsed_seconds = 0;
  uint64_t rows_read = 0;
  uint64_t peak_memory = 0;
};

/// Merges the parts of a store in the background. Its threads sleep until a commit or the age of a part gives them
/// something to do. Large merges run at the lowest priority, but are chosen and committed at the usual one, so that
/// no query or insert waits for a starved thread that holds a lock. Thread-safe.
class MergeScheduler {
 public:
  MergeScheduler(Store& store, size_t large_merge_threads);

  /// Cancels the merges. Requires: no other call is running, nor any commit but its own.
  ~MergeScheduler();
  MergeScheduler(const MergeScheduler&) = delete;
  MergeScheduler& operator=(const MergeScheduler&) = delete;

  /// Cancels the table's merges, and starts none until start().
  void stop(TableId table);
  void start(TableId table);
  [[nodiscard]] bool is_stopped(TableId table) const;

  /// Looks at the table again, as this replica has come to lead it.
  void wake(TableId table);

  /// Leaves the rows that the partition has now in one fully encoded file, in place of any background merge.
  /// Throws aborted if the table's merges are stopped.
  void optimize(const PartitionKey& key, const Workers& workers, QueryControl& control);

  /// For an insert to call before its commit: if merging has fallen behind in the partition of `part`, does a small
  /// merge on this thread. For a part with a file it may do a large one instead, so bulk loads slow to the pace of
  /// merges.
  void help_if_behind(const NewPart& part);

  [[nodiscard]] std::vector<RunningMerge> running() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Job;
  using JobHandle = std::list<Job>::iterator;

  /// The partitions that a lane is to look at, and when.
  struct Agenda {
    std::map<PartitionKey, Clock::time_point> due;
    std::set<std::pair<Clock::time_point, PartitionKey>> queue;
    std::condition_variable changed;
  };

  struct Backoff {
    Clock::duration delay{};
    Clock::time_point until;
  };

  void on_commit(const PartitionKey& key, bool lost);
  void work(MergeLane lane);
  void run_in_background(JobHandle job, std::unique_lock<std::mutex>& lock);
  [[nodiscard]] WrittenPart write_merged(Job& job, const Workers& workers);
  void commit(Job& job, const WrittenPart& merged);
  void merge_down(const PartitionKey& key, const Workers& workers, QueryControl& control);

  // These require the mutex.
  void schedule(const PartitionKey& key, MergeLane lane, Clock::duration delay);
  void schedule_soon(const PartitionKey& key);
  void schedule_table(TableId table);
  [[nodiscard]] std::optional<JobHandle> claim(const PartitionKey& key, MergeLane lane);
  void cancel_if(const std::function<bool(const Job&)>& is_unwanted);

  Store& store_;
  std::mutex large_help_mutex_;  ///< Large merges take much memory, so inserts do one at a time.
  mutable std::mutex mutex_;
  std::condition_variable job_ended_;
  std::array<Agenda, 2> agendas_;
  std::list<Job> jobs_;
  std::set<TableId> stopped_;
  std::set<PartitionKey> optimizing_;
  std::map<PartitionKey, Backoff> failing_;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace stoa
