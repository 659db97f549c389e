#include "engine/refresher.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "engine/background.h"
#include "engine/statements.h"
#include "stoa/catalog/materialized_view.h"

namespace stoa {
namespace {

/// How many refreshes may run at once. Each has the pool's workers to help.
constexpr size_t most_threads = 4;

const RefreshSchedule& schedule_of(const Table& view) { return view.materialized->refresh.value(); }

bool is_same(const sql::RefreshPeriod& a, const sql::RefreshPeriod& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) { return x.count == y.count && x.unit == y.unit; });
}

bool has_same_times(const Table& a, const Table& b) {
  const sql::RefreshSchedule& x = schedule_of(a).written();
  const sql::RefreshSchedule& y = schedule_of(b).written();
  return x.after == y.after && is_same(x.period, y.period) && is_same(x.offset, y.offset) &&
         is_same(x.spread, y.spread);
}

/// When a view without APPEND was last refreshed, as its rows tell. Nothing if it has none.
std::optional<WallTime> time_of_rows(const NamedTable& view, const CatalogView& catalog) {
  const std::optional<EntryKey>& to = view.table->materialized->to;
  const TablePtr target = to ? catalog.find_table(*to) : view.table;
  if (!target || !target->layout) return std::nullopt;
  const std::vector<StoredPartPtr> parts = catalog.parts(*target).all();
  if (parts.empty()) return std::nullopt;
  return (*std::ranges::min_element(parts, {}, &StoredPart::oldest_insert_at))->oldest_insert_at;
}

}  // namespace

void Refresher::Task::schedule(WallTime started, WallTime ended) {
  turn = schedule_of(*view).turn_after(started, ended);
  next = schedule_of(*view).time_of(turn);
}

void Refresher::Task::cancel() const {
  if (is_running) control->cancel();
}

Refresher::Refresher(EngineState& engine) : engine_(engine) {
  const std::scoped_lock lock(mutex_);
  const CatalogView catalog = engine_.catalog.view();
  read_catalog(catalog);
  // A turn that passed while the server was down is made up for, unless that could append the same rows again.
  for (auto& [id, task] : tasks_) {
    if (schedule_of(*task.view).written().append) continue;
    task.last_success = time_of_rows({task.name, task.view}, catalog);
    task.turn = task.next = WallTime();
    if (task.last_success) task.schedule(*task.last_success, *task.last_success);
  }
}

Refresher::~Refresher() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
    for (const auto& [id, task] : tasks_) task.cancel();
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Refresher::read_catalog(const CatalogView& catalog) {
  if (std::exchange(views_version_, catalog.snapshot().views_version) == catalog.snapshot().views_version) return;
  const WallTime now = wall_time_now();
  for (auto& [id, task] : tasks_) task.is_gone = true;
  for (const auto& [name, view] : catalog.tables()) {
    if (!view->materialized || !view->materialized->refresh) continue;
    Task& task = tasks_[view->materialized->id];
    const TablePtr before = std::exchange(task.view, view);
    task.name = name;
    task.is_gone = false;
    if (before && has_same_times(*before, *view)) continue;
    const WallTime last = task.last_success.value_or(now);
    if (!before || task.turn != WallTime()) task.schedule(last, last);
  }
  std::erase_if(tasks_, [](const auto& entry) { return entry.second.is_gone && !entry.second.is_running; });
  for (const auto& [id, task] : tasks_) {
    if (task.is_gone) task.cancel();
  }
  while (threads_.size() < std::min(tasks_.size(), most_threads)) threads_.emplace_back([this] { work(); });
  changed_.notify_all();
}

void Refresher::follow_catalog() {
  std::unique_lock lock(mutex_);
  read_catalog(engine_.catalog.view());
  changed_.wait(lock,
                [&] { return std::ranges::none_of(tasks_, [](const auto& entry) { return entry.second.is_gone; }); });
}

void Refresher::change(uint64_t view, const std::function<void(Task&)>& edit) {
  const std::scoped_lock lock(mutex_);
  read_catalog(engine_.catalog.view());
  if (const auto task = tasks_.find(view); task != tasks_.end()) edit(task->second);
  changed_.notify_all();
}

void Refresher::fill(uint64_t view) {
  change(view, [](Task& task) { task.turn = task.next = WallTime(); });
}

void Refresher::request(uint64_t view) {
  change(view, [](Task& task) { task.is_requested = true; });
}

void Refresher::cancel(uint64_t view) {
  change(view, [](const Task& task) { task.cancel(); });
}

void Refresher::set_stopped(uint64_t view, bool stopped) {
  change(view, [&](Task& task) {
    task.is_stopped = stopped;
    if (stopped) task.cancel();
  });
}

void Refresher::wait(uint64_t view, QueryControl& control) {
  std::unique_lock lock(mutex_);
  read_catalog(engine_.catalog.view());
  const WallTime asked = wall_time_now();
  while (true) {
    const auto found = tasks_.find(view);
    if (found == tasks_.end()) throw Error(ErrorCode::unknown_table, "The view was dropped while it was waited for");
    const Task& task = found->second;
    // A view that is always due would otherwise never be done.
    const bool has_run_since =
        task.last_attempt > asked && !task.is_requested && (task.error || task.last_success >= task.last_attempt);
    if (has_run_since || (!task.is_running && !is_due(task))) {
      if (task.error) throw task.error->at("The refresh of " + full_name(task.name) + " failed");
      return;
    }
    changed_.wait_for(lock, std::chrono::milliseconds(50));
    control.check();
  }
}

std::vector<RefreshStatus> Refresher::statuses() const {
  const std::scoped_lock lock(mutex_);
  std::vector<RefreshStatus> list;
  list.reserve(tasks_.size());
  for (const auto& [id, task] : tasks_) {
    RefreshStatus& status = list.emplace_back(task);
    const std::string_view reason = task.is_stopped || task.next <= wall_time_now() ? obstacle(task) : "";
    status.state = reason.empty() ? "Scheduled" : reason;
    if (task.is_running) status.state = "Running";
  }
  std::ranges::sort(list, {}, &RefreshStatus::name);
  return list;
}

std::string_view Refresher::obstacle(const Task& task) const {
  if (task.is_stopped) return "Disabled";
  for (const sql::TableName& name : schedule_of(*task.view).written().depends_on) {
    const EntryKey key{name.database, name.table};
    const auto other = std::ranges::find_if(tasks_, [&](const auto& entry) { return entry.second.name == key; });
    if (other == tasks_.end()) return "MissingDependencies";
    if (other->second.turn <= task.turn) return "WaitingForDependencies";
  }
  return {};
}

bool Refresher::is_due(const Task& task) const {
  return task.is_requested || (task.next <= wall_time_now() && obstacle(task).empty());
}

void Refresher::run(Task& task, std::unique_lock<std::mutex>& lock) {
  const bool was_requested = std::exchange(task.is_requested, false);
  const NamedTable view{task.name, task.view};
  const auto control = task.control = std::make_shared<QueryControl>();
  const WallTime started = wall_time_now();
  const auto turn = was_requested || task.turn == WallTime() ? std::nullopt : std::optional(task.turn);
  task.is_running = true;
  lock.unlock();
  std::optional<Error> error;
  try {
    const std::string& definer = view.table->definer;
    run_in_background(
        engine_, definer.empty() ? engine_.access.access_of(std::nullopt) : engine_.access.access_of_definer(definer),
        view.table->home_database, *control, [&](StatementContext& context) { refresh_view(view, turn, context); },
        sql::statement_settings({.node = view.table->materialized->query}));
  } catch (...) {
    error = current_error();
  }
  const bool was_cancelled = error && error->code() == ErrorCode::query_was_cancelled;
  if (error && !was_cancelled) spdlog::error("Cannot refresh {}: {}", full_name(view.name), error->what());
  lock.lock();

  const WallTime ended = wall_time_now();
  task.is_running = false;
  task.last_attempt = started;
  task.error = error;
  if (!error) {
    task.last_success = started;
    task.last_success_took = ended - started;
  }
  // One that was asked for and failed leaves the schedule as it is.
  if (error && was_requested) return;
  const auto pause = error && !was_cancelled ? schedule_of(*task.view).retry_pause(++task.failures) : std::nullopt;
  if (pause) {
    task.next = ended + *pause;
  } else {
    task.failures = 0;
    task.schedule(started, ended);
  }
}

void Refresher::work() {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    auto chosen = tasks_.end();
    std::optional<WallTime> wake_at;
    for (auto entry = tasks_.begin(); entry != tasks_.end(); ++entry) {
      const Task& task = entry->second;
      if (task.is_running || (!task.is_requested && !obstacle(task).empty())) continue;
      wake_at = std::min(wake_at.value_or(task.next), task.next);
      if (is_due(task) && (chosen == tasks_.end() || task.last_attempt < chosen->second.last_attempt)) chosen = entry;
    }
    if (chosen != tasks_.end()) {
      run(chosen->second, lock);
      if (chosen->second.is_gone) tasks_.erase(chosen);
      changed_.notify_all();
    } else if (wake_at) {
      changed_.wait_until(lock, *wake_at);
    } else {
      changed_.wait(lock);
    }
  }
}

}  // namespace stoa
