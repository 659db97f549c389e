#include "stoa/storage/merge_scheduler.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <unordered_set>

#include "stoa/base/scope_exit.h"
#include "stoa/base/text.h"
#include "stoa/storage/part_editor.h"
#include "stoa/storage/part_writer.h"
#include "storage/merge_policy.h"

namespace stoa {
namespace {

using namespace std::chrono_literals;

/// How long a lane lets commits gather before it looks at their partition.
constexpr auto small_lane_delay = 10ms;
constexpr auto large_lane_delay = 500ms;

constexpr std::chrono::steady_clock::duration first_backoff = 1s;
constexpr std::chrono::steady_clock::duration longest_backoff = 10min;

/// With more parts than this in a partition, inserts help to merge them.
constexpr size_t overload_parts = 2 * max_merge_width;

/// What an insert does instead if another replica does the merges.
constexpr auto pause_for_leader = 50ms;

/// Runs `work` on a thread that gets only the time that others leave. A thread cannot take its priority back.
template <typename Work>
auto at_lowest_priority(const Work& work) {
  constexpr int lowest_priority = 19;
  return std::async(std::launch::async,
                    [&] {
                      ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), lowest_priority);
                      return work();
                    })
      .get();
}

bool is_led_elsewhere(const Store& store, TableId table) {
  const Replicator* replicator = store.replicator_of(table);
  return replicator != nullptr && !replicator->leads(table);
}

MergeCandidate candidate_of(const StoredPart& part, WallTime now, bool busy) {
  // A part from the future, after the clock was set back, must not wait for that time to come again.
  return {.rows = part.part->live_rows(),
          .deleted_rows = part.deleted.count(),
          .bytes = part.size.bytes,
          .level = part.level,
          .effort = part.effort,
          .in_memory = part.in_memory(),
          .busy = busy,
          .age = std::chrono::abs(now - part.written_at),
          .oldest_row_age = std::chrono::abs(now - part.oldest_insert_at)};
}

bool is_optimal(const StoredPart& part, const PartEditor& editor) {
  return part.effort == Effort::full && !part.in_memory() && part.deleted.empty() && is_folded(*part.part) &&
         editor.is_complete(*part.part);
}

/// The rows of a merge's result that were deleted from its inputs while it ran. `sources` are as merge_parts gives
/// them.
RowMask deleted_since(std::span<const StoredPartPtr> before, std::span<const StoredPartPtr> now,
                      std::span<const uint8_t> sources) {
  RowMask deleted;
  std::vector<uint64_t> next_rows(before.size(), 0);
  for (uint64_t row = 0; row < sources.size(); ++row) {
    const size_t input = sources[row];
    while (before[input]->deleted.contains(next_rows[input])) ++next_rows[input];
    if (now[input]->deleted.contains(next_rows[input]++)) deleted.add(row);
  }
  return deleted;
}

}  // namespace

struct MergeScheduler::Job {
  PartitionKey key;
  std::shared_ptr<const PartLayout> layout;
  std::vector<StoredPartPtr> inputs;
  MergeChoice choice;

  /// That of OPTIMIZE, or null in the background.
  QueryControl* statement = nullptr;
  mutable QueryControl own_control;
  bool cancelled = false;
  bool committing = false;

  /// Whether nobody waits for it, so that it may yield to other work, and its commit to a change to the table.
  bool may_wait = true;
  Buffer<uint8_t> sources;

  [[nodiscard]] bool knows_sources() const { return may_wait && layout->folding.kind == Folding::Kind::none; }

  [[nodiscard]] QueryControl& control() const { return statement != nullptr ? *statement : own_control; }

  void set_inputs(const Snapshot& snapshot, std::span<const StoredPartPtr> parts) {
    layout = snapshot.tables.find(key.table)->layout;
    inputs.assign(parts.begin(), parts.end());
  }
};

MergeScheduler::MergeScheduler(Store& store, size_t large_merge_threads) : store_(store) {
  store_.set_listener([this](const PartitionKey& key, bool lost) { on_commit(key, lost); });
  store_.snapshot()->tables.for_each([this](TableId table, const TableParts&) { schedule_table(table); });
  threads_.emplace_back([this] { work(MergeLane::small); });
  for (size_t i = 0; i < large_merge_threads; ++i) threads_.emplace_back([this] { work(MergeLane::large); });
}

MergeScheduler::~MergeScheduler() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    cancel_if([](const Job&) { return true; });
  }
  for (Agenda& agenda : agendas_) agenda.changed.notify_all();
  for (std::thread& thread : threads_) thread.join();
  store_.set_listener({});
}

void MergeScheduler::stop(TableId table) {
  std::unique_lock lock(mutex_);
  stopped_.insert(table);
  const auto is_of_table = [&](const Job& job) { return job.key.table == table; };
  cancel_if(is_of_table);
  job_ended_.wait(lock, [&] {
    return std::ranges::none_of(jobs_, [&](const Job& job) { return job.committing && is_of_table(job); });
  });
}

void MergeScheduler::start(TableId table) {
  const std::scoped_lock lock(mutex_);
  if (stopped_.erase(table) > 0) schedule_table(table);
}

void MergeScheduler::wake(TableId table) {
  const std::scoped_lock lock(mutex_);
  schedule_table(table);
}

bool MergeScheduler::is_stopped(TableId table) const {
  const std::scoped_lock lock(mutex_);
  return stopped_.contains(table);
}

void MergeScheduler::cancel_if(const std::function<bool(const Job&)>& is_unwanted) {
  for (Job& job : jobs_) {
    if (job.statement != nullptr || !is_unwanted(job)) continue;
    job.cancelled = true;
    job.own_control.cancel();
  }
}

void MergeScheduler::on_commit(const PartitionKey& key, bool lost) {
  const SnapshotPtr snapshot = lost ? store_.snapshot() : nullptr;
  const std::scoped_lock lock(mutex_);
  if (lost) {
    cancel_if([&](const Job& job) {
      return job.key == key && std::ranges::any_of(job.inputs, [&](const StoredPartPtr& input) {
               return !snapshot->find_current(key.table, *input);
             });
    });
    failing_.erase(key);
  }
  schedule_soon(key);
}

void MergeScheduler::schedule(const PartitionKey& key, MergeLane lane, Clock::duration delay) {
  Agenda& agenda = agendas_[std::to_underlying(lane)];
  const Clock::time_point time = Clock::now() + delay;
  const auto [entry, is_new] = agenda.due.try_emplace(key, time);
  if (!is_new) {
    if (entry->second <= time) return;
    agenda.queue.erase({std::exchange(entry->second, time), key});
  }
  const auto place = agenda.queue.emplace(time, key).first;
  if (place == agenda.queue.begin()) agenda.changed.notify_all();
}

void MergeScheduler::schedule_soon(const PartitionKey& key) {
  schedule(key, MergeLane::small, small_lane_delay);
  schedule(key, MergeLane::large, large_lane_delay);
}

void MergeScheduler::schedule_table(TableId table) {
  const SnapshotPtr snapshot = store_.snapshot();
  const TableParts* parts = snapshot->tables.find(table);
  if (parts == nullptr) return;
  parts->partitions.for_each([&](const std::string& id, const PartitionParts&) { schedule_soon({table, id}); });
}

void MergeScheduler::work(MergeLane lane) {
  Agenda& agenda = agendas_[std::to_underlying(lane)];
  std::unique_lock lock(mutex_);
  while (!closing_) {
    if (agenda.queue.empty()) {
      agenda.changed.wait(lock);
    } else if (const Clock::time_point due = agenda.queue.begin()->first; due > Clock::now()) {
      agenda.changed.wait_until(lock, due);
    } else {
      const PartitionKey key = agenda.queue.extract(agenda.queue.begin()).value().second;
      agenda.due.erase(key);
      if (const auto job = claim(key, lane)) run_in_background(*job, lock);
    }
  }
}

std::optional<MergeScheduler::JobHandle> MergeScheduler::claim(const PartitionKey& key, MergeLane lane) {
  if (stopped_.contains(key.table) || optimizing_.contains(key) || is_led_elsewhere(store_, key.table))
    return std::nullopt;
  if (const auto failed = failing_.find(key); failed != failing_.end() && failed->second.until > Clock::now()) {
    schedule(key, lane, failed->second.until - Clock::now());
    return std::nullopt;
  }
  const SnapshotPtr snapshot = store_.snapshot();
  const PartitionParts* partition = snapshot->find_partition(key.table, key.partition);
  if (partition == nullptr) return std::nullopt;

  std::unordered_set<const PartData*> busy;
  for (const Job& job : jobs_) {
    if (job.key != key || job.cancelled) continue;
    for (const StoredPartPtr& input : job.inputs) busy.insert(input->data.get());
  }
  const std::vector<StoredPartPtr> parts = oldest_first(*partition);
  const WallTime now = wall_time_now();
  std::vector<MergeCandidate> candidates;
  candidates.reserve(parts.size());
  const uint64_t claimed = store_.claimed_up_to(key.table);
  if (claimed > 0) schedule(key, lane, large_lane_delay);
  for (const StoredPartPtr& part : parts) {
    candidates.push_back(candidate_of(*part, now, busy.contains(part->data.get()) || part->first_number <= claimed));
  }

  const MergeAdvice advice = advise_merge(candidates, lane);
  if (!advice.merge) {
    if (advice.ask_again_in) schedule(key, lane, *advice.ask_again_in);
    return std::nullopt;
  }
  // There may be more to do, for another thread or for this one afterwards.
  schedule(key, lane, 0s);
  const auto job = jobs_.emplace(jobs_.end());
  job->key = key;
  job->choice = *advice.merge;
  job->may_wait = lane == MergeLane::large;
  job->set_inputs(*snapshot, std::span(parts).subspan(job->choice.first, job->choice.count));
  return job;
}

void MergeScheduler::run_in_background(JobHandle job, std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  std::optional<Error> failure;
  try {
    const auto write = [&] {
      const MemoryScope scope(&job->own_control.memory);
      return write_merged(*job, Workers());
    };
    commit(*job, job->may_wait ? at_lowest_priority(write) : write());
  } catch (...) {
    failure = current_error();
    Replicator* replicator = store_.replicator_of(job->key.table);
    if (replicator != nullptr && is_damage(failure->code())) replicator->suspect(job->key.table);
  }

  lock.lock();
  if (!failure) {
    failing_.erase(job->key);
  } else if (!job->cancelled) {
    Backoff& backoff = failing_[job->key];
    backoff.delay = std::clamp(2 * backoff.delay, first_backoff, longest_backoff);
    backoff.until = Clock::now() + backoff.delay;
    spdlog::error("The merge of {} parts from {} failed and will be tried again: {}", job->inputs.size(),
                  job->inputs.front()->part->name(), failure->what());
  }
  schedule_soon(job->key);
  std::list<Job> ended;
  ended.splice(ended.end(), jobs_, job);
  job_ended_.notify_all();

  // Letting go of the inputs deletes their files.
  lock.unlock();
  ended.clear();
  lock.lock();
}

WrittenPart MergeScheduler::write_merged(Job& job, const Workers& workers) {
  std::vector<PartPtr> parts;
  uint64_t bytes = 0;
  for (const StoredPartPtr& input : job.inputs) {
    parts.push_back(input->part);
    bytes += input->size.bytes;
  }
  if (job.choice.memory_limit == 0 && bytes > store_.free_bytes()) {
    throw Error(ErrorCode::not_enough_space, "The disk has no room to merge {} of parts",
                readable_size(static_cast<double>(bytes)));
  }
  return store_.write(job.choice.effort, job.choice.memory_limit, [&](ByteSink& out) {
    return merge_parts(
        parts,
        {.layout = *job.layout, .out = out, .effort = job.choice.effort, .workers = workers, .control = job.control()},
        job.knows_sources() ? &job.sources : nullptr);
  });
}

void MergeScheduler::commit(Job& job, const WrittenPart& merged) {
  const TableId table = job.key.table;
  const auto set_committing = [&](bool committing) {
    const std::scoped_lock lock(mutex_);
    job.committing = committing && !job.cancelled;
    job_ended_.notify_all();
    return job.committing;
  };
  // A result that cannot be brought up to date is thrown away, and what is left gets looked at again.
  for (uint64_t version = 0;;) {
    // A small merge is soon done again, and its thread has other tables to see to.
    const bool has_waited = job.may_wait && store_.wait_unclaimed(table, job.control());
    const SnapshotPtr snapshot = store_.snapshot();
    if (std::exchange(version, snapshot->version) == snapshot->version && !has_waited) return;
    std::vector<StoredPartPtr> current;
    for (const StoredPartPtr& input : job.inputs) {
      if (!current.emplace_back(snapshot->find_current(table, *input))) return;
    }
    const PartLayout& layout = *snapshot->tables.find(table)->layout;
    const Workers alone;
    if (&layout != job.layout.get() && !PartEditor(store_, layout, alone, job.control()).fits(*merged.open())) return;
    WrittenPart result = merged;
    if (!snapshot->holds(table, job.inputs)) {
      if (!job.knows_sources()) return;
      result.deleted = deleted_since(job.inputs, current, job.sources);
    }
    const bool is_empty = result.deleted.count() == result.size.rows;
    if (!set_committing(true) ||
        store_.try_replace(table, current, is_empty ? std::nullopt : std::optional(result), &layout) || !job.may_wait)
      return;
    set_committing(false);
  }
}

void MergeScheduler::help_if_behind(const NewPart& part) {
  const PartitionKey key{part.table, part.partition.id};
  const auto is_behind = [&] {
    const SnapshotPtr snapshot = store_.snapshot();
    const PartitionParts* partition = snapshot->find_partition(key.table, key.partition);
    return partition != nullptr && partition->size() > overload_parts;
  };
  const auto help = [&](MergeLane lane) {
    std::unique_lock lock(mutex_);
    const auto job = claim(key, lane);
    if (!job) return;
    (*job)->may_wait = false;
    run_in_background(*job, lock);
  };
  if (!is_behind()) return;
  if (is_led_elsewhere(store_, key.table)) return std::this_thread::sleep_for(pause_for_leader);
  help(MergeLane::small);
  if (part.written.in_memory() || !is_behind()) return;
  const std::scoped_lock turn(large_help_mutex_);
  if (is_behind()) help(MergeLane::large);
}

void MergeScheduler::optimize(const PartitionKey& key, const Workers& workers, QueryControl& control) {
  constexpr auto check_period = 50ms;
  std::unique_ptr<Turn> turn;
  if (Replicator* replicator = store_.replicator_of(key.table)) turn = replicator->take_turn(key.table, control);
  std::unique_lock lock(mutex_);
  const auto is_of_partition = [&](const Job& job) { return job.key == key; };
  while (optimizing_.contains(key)) {
    job_ended_.wait_for(lock, check_period);
    control.check();
  }
  optimizing_.insert(key);
  cancel_if(is_of_partition);
  job_ended_.wait(lock, [&] {
    return std::ranges::none_of(jobs_, [&](const Job& job) { return job.committing && is_of_partition(job); });
  });
  lock.unlock();

  const ScopeExit release([&] {
    lock.lock();
    optimizing_.erase(key);
    schedule_soon(key);
    job_ended_.notify_all();
  });
  merge_down(key, workers, control);
}

void MergeScheduler::merge_down(const PartitionKey& key, const Workers& workers, QueryControl& control) {
  std::optional<uint64_t> last_number;
  for (uint64_t merged_up_to = 0;;) {
    const SnapshotPtr snapshot = store_.snapshot();
    const PartitionParts* partition = snapshot->find_partition(key.table, key.partition);
    if (partition == nullptr) return;
    std::vector<StoredPartPtr> parts = oldest_first(*partition);
    if (!last_number) last_number = parts.back()->last_number;
    std::erase_if(parts, [&](const StoredPartPtr& part) { return part->first_number > *last_number; });
    const PartEditor editor(store_, *snapshot->tables.find(key.table)->layout, workers, control);
    if (parts.empty() || (parts.size() == 1 && is_optimal(*parts[0], editor))) return;

    // Too many parts for one merge are taken in passes from left to right.
    const bool is_last = parts.size() <= max_merge_width;
    auto first = std::ranges::upper_bound(parts, merged_up_to, {}, &StoredPart::first_number);
    if (is_last || parts.end() - first < 2) first = parts.begin();
    const std::span inputs(first, std::min<size_t>(max_merge_width, parts.end() - first));
    merged_up_to = inputs.back()->last_number;

    std::unique_lock lock(mutex_);
    if (stopped_.contains(key.table)) {
      throw Error(ErrorCode::aborted, "Cancelled merging parts, as the table's merges are stopped")
          .with_hint("Run SYSTEM START MERGES first.");
    }
    const auto job = jobs_.emplace(jobs_.end());
    const ScopeExit end_job([&] {
      if (!lock) lock.lock();
      jobs_.erase(job);
      job_ended_.notify_all();
    });
    job->key = key;
    job->statement = &control;
    job->choice.effort = is_last ? Effort::full : Effort::light;
    job->set_inputs(*snapshot, inputs);
    lock.unlock();
    commit(*job, write_merged(*job, workers));
  }
}

std::vector<RunningMerge> MergeScheduler::running() const {
  std::vector<RunningMerge> merges;
  const std::scoped_lock lock(mutex_);
  for (const Job& job : jobs_) {
    if (job.cancelled) continue;
    merges.push_back({.table = job.key.table,
                      .inputs = job.inputs,
                      .elapsed_seconds = static_cast<double>(job.own_control.elapsed_ns()) / 1e9,
                      .rows_read = job.control().read_rows,
                      .peak_memory = job.control().peak_memory()});
  }
  return merges;
}

}  // namespace stoa
