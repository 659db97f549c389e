#include "server/session_table.h"

#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

std::string key_of(const SessionOptions& options) { return fmt::format("{} {}", options.user, options.id); }

}  // namespace

void SessionTable::use(const SessionOptions& options, const std::function<void(Session&)>& work) {
  if (options.id.empty()) return work(*engine_.open_session(options.user));
  std::unique_ptr<Session> session = take(options);
  try {
    work(*session);
  } catch (...) {
    give_back(options, std::move(session));
    throw;
  }
  give_back(options, std::move(session));
}

std::unique_ptr<Session> SessionTable::take(const SessionOptions& options) {
  const std::scoped_lock lock(mutex_);
  for (const auto now = Clock::now(); !deadlines_.empty() && deadlines_.begin()->first <= now;) {
    entries_.erase(deadlines_.begin()->second);
    deadlines_.erase(deadlines_.begin());
  }
  if (const auto found = entries_.find(key_of(options)); found != entries_.end()) {
    Entry& entry = found->second;
    if (!entry.session) {
      throw Error(ErrorCode::session_is_locked, "Session {} is locked by a concurrent client",
                  stoa::quoted_text(options.id));
    }
    deadlines_.erase(entry.deadline);
    return std::move(entry.session);
  }
  if (options.must_exist)
    throw Error(ErrorCode::session_not_found, "Session {} not found", stoa::quoted_text(options.id));
  if (entries_.size() >= max_sessions) {
    throw Error(ErrorCode::cannot_schedule_task, "There are {} open sessions already", max_sessions)
        .with_hint("Reuse a session_id, or end sessions with close_session=1.");
  }
  auto session = engine_.open_session(options.user);
  entries_.try_emplace(key_of(options));
  return session;
}

void SessionTable::give_back(const SessionOptions& options, std::unique_ptr<Session> session) {
  const std::scoped_lock lock(mutex_);
  if (options.close) {
    entries_.erase(key_of(options));
  } else {
    entries_[key_of(options)] = {std::move(session),
                                 deadlines_.emplace(Clock::now() + options.timeout, key_of(options))};
  }
}

}  // namespace stoa
