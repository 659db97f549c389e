#include "stoa/base/task_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>

#include "stoa/base/memory.h"

namespace stoa {

struct TaskPool::Job {
  const Task& task;
  size_t tasks;
  MemoryAccount* account;
  std::atomic<size_t> next = 0;

  // Guarded by the pool's mutex.
  std::vector<size_t> free_workers;
  size_t helpers = 0;
  std::exception_ptr failure;
  size_t failure_rank = 0;

  [[nodiscard]] bool has_tasks() const { return next.load(std::memory_order_relaxed) < tasks; }

  /// Runs `work`; of all failures, the one with the lowest rank is kept.
  template <typename Work>
  void guard(std::mutex& mutex, size_t rank, const Work& work) {
    try {
      work();
    } catch (...) {
      next = tasks;
      const std::lock_guard lock(mutex);
      if (!failure || rank < failure_rank) {
        failure = std::current_exception();
        failure_rank = rank;
      }
    }
  }

  void run_next(std::mutex& mutex, size_t worker) {
    const size_t index = next.fetch_add(1);
    if (index < tasks) guard(mutex, index + 1, [&] { task(index, worker); });
  }
};

TaskPool::TaskPool(size_t threads) {
  for (size_t i = 0; i < threads; ++i) threads_.emplace_back([this] { help(); });
}

TaskPool::~TaskPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_offered_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

size_t TaskPool::available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : std::thread::hardware_concurrency();
}

TaskPool::Job* TaskPool::next_job() {
  for (size_t i = 0; i < jobs_.size(); ++i) {
    Job* job = jobs_[++turn_ % jobs_.size()];
    const bool is_queued = job->account != nullptr && job->account->is_queued;
    if (job->has_tasks() && !job->free_workers.empty() && !is_queued) return job;
  }
  return nullptr;
}

void TaskPool::help() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    Job* job = next_job();
    if (job == nullptr) {
      work_offered_.wait(lock);
      continue;
    }
    const size_t worker = job->free_workers.back();
    job->free_workers.pop_back();
    ++job->helpers;
    lock.unlock();
    {
      const MemoryScope scope(job->account);
      job->run_next(mutex_, worker);
    }
    lock.lock();
    job->free_workers.push_back(worker);
    if (--job->helpers == 0 && !job->has_tasks()) task_ended_.notify_all();
  }
}

void TaskPool::run(Job& job, const std::function<void()>& meanwhile) {
  const size_t wanted = job.free_workers.size();
  std::unique_lock lock(mutex_);
  jobs_.push_back(&job);
  lock.unlock();
  for (size_t i = 0; i < wanted; ++i) work_offered_.notify_one();

  if (meanwhile) job.guard(mutex_, 0, meanwhile);
  while (job.has_tasks()) job.run_next(mutex_, 0);

  lock.lock();
  std::erase(jobs_, &job);
  task_ended_.wait(lock, [&] { return job.helpers == 0; });
  if (job.failure) std::rethrow_exception(job.failure);
}

Workers::Workers(TaskPool& pool, size_t limit)
    : pool_(&pool), count_(std::max<size_t>(1, limit == 0 ? pool.size() : std::min(limit, pool.size()))) {}

void Workers::run(size_t tasks, const Task& task, const std::function<void()>& meanwhile) const {
  if (count_ == 1 || tasks <= 1) {
    if (meanwhile) meanwhile();
    for (size_t index = 0; index < tasks; ++index) task(index, 0);
    return;
  }
  TaskPool::Job job{.task = task, .tasks = tasks, .account = MemoryScope::current()};
  for (size_t worker = std::min(count_ - 1, tasks); worker > 0; --worker) job.free_workers.push_back(worker);
  pool_->run(job, meanwhile);
}

}  // namespace stoa
