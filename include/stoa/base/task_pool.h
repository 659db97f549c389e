#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace stoa {

/// Runs one of a job's tasks. No two tasks of a job that run at the same time have the same `worker`,
/// which is 0 on the thread that started the job.
using Task = std::function<void(size_t index, size_t worker)>;

/// Threads that help with the jobs of other threads. The thread that starts a job always works on it too, so no
/// job waits for a free thread and jobs may nest. Helpers go from job to job, a task at a time. Thread-safe.
class TaskPool {
 public:
  explicit TaskPool(size_t threads);
  ~TaskPool();
  TaskPool(const TaskPool&) = delete;
  TaskPool& operator=(const TaskPool&) = delete;

  [[nodiscard]] size_t size() const { return threads_.size(); }

  /// The cores that this process may run on.
  [[nodiscard]] static size_t available_cores();

 private:
  friend class Workers;
  struct Job;

  void run(Job& job, const std::function<void()>& meanwhile);
  void help();
  Job* next_job();

  std::mutex mutex_;
  std::condition_variable work_offered_;
  std::condition_variable task_ended_;
  std::vector<Job*> jobs_;
  size_t turn_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

/// The threads that one piece of work may use: by default, only the caller's. Cheap to copy.
class Workers {
 public:
  Workers() = default;

  /// `limit` 0 means as many as the pool has.
  Workers(TaskPool& pool, size_t limit);

  /// Every `worker` that a task sees is below this.
  [[nodiscard]] size_t count() const { return count_; }

  /// Starts tasks 0 to `tasks` - 1 in that order and waits for them. The caller runs `meanwhile`, if given, before
  /// it joins in. Tasks count against the caller's memory account. After a failure no more tasks start, and the
  /// failure of `meanwhile` or else of the lowest task is thrown.
  void run(size_t tasks, const Task& task, const std::function<void()>& meanwhile = {}) const;

 private:
  TaskPool* pool_ = nullptr;
  size_t count_ = 1;
};

}  // namespace stoa
