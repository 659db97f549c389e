#include "engine/activity.h"

#include <ranges>

#include "stoa/base/error.h"
#include "stoa/base/scope_exit.h"
#include "stoa/base/text.h"

namespace stoa {

void Activity::run(Process process, const std::function<void()>& work) {
  if (process.id.empty()) process.id = fmt::format("unnamed-{}", ++last_unnamed_);
  std::unique_lock listing(mutex_);
  if (most_ > 0 && !process.is_urgent && limited_ >= most_) {
    throw Error(ErrorCode::too_many_simultaneous_queries, "Too many simultaneous queries. Maximum: {}", most_)
        .with_hint("Try again later, or raise max_concurrent_queries.");
  }
  if (!running_.emplace(process.id, &process).second) {
    throw Error(ErrorCode::query_with_same_id_is_already_running, "A query with the id {} is already running",
                quoted_text(process.id));
  }
  limited_ += process.is_urgent ? 0 : 1;
  listing.unlock();
  const ScopeExit unlist([&] {
    count_ended(process);
    const std::scoped_lock lock(mutex_);
    running_.erase(process.id);
    limited_ -= process.is_urgent ? 0 : 1;
  });
  try {
    work();
  } catch (...) {
    add(Event::failed_query, 1);
    throw;
  }
}

void Activity::count_ended(const Process& process) {
  const QueryControl& control = *process.control;
  add(Event::query, 1);
  if (process.kind == Process::Kind::select) add(Event::select_query, 1);
  if (process.kind == Process::Kind::insert) add(Event::insert_query, 1);
  add(Event::query_microseconds, control.elapsed_ns() / 1000);
  add(Event::selected_rows, control.read_rows);
  add(Event::selected_bytes, control.read_bytes);
  add(Event::inserted_rows, control.written_rows);
  add(Event::inserted_bytes, control.written_bytes);
}

void Activity::for_each(const std::function<void(const Process&)>& visit) const {
  const std::scoped_lock lock(mutex_);
  for (const Process* process : running_ | std::views::values) visit(*process);
}

void Activity::kill(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto found = running_.find(id);
  if (found == running_.end()) return;
  found->second->is_killed = true;
  found->second->control->cancel();
}

bool Activity::is_ending(const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = running_.find(id);
  return found != running_.end() && found->second->is_killed;
}

}  // namespace stoa
