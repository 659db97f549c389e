#include "engine/admission.h"

#include <algorithm>

#include "stoa/base/error.h"
#include "stoa/base/scope_exit.h"
#include "stoa/base/server_memory.h"

namespace stoa {
namespace {

using namespace std::chrono_literals;

/// What is set aside for a heavy statement: enough for an insert's block, or to spill at a fair speed.
constexpr uint64_t share_bytes = 384 << 20;

/// One that has not checked its control for so long is not at work.
constexpr std::chrono::nanoseconds idle_time = 1s;

/// Memory is released without a word to the queue, so its first looks now and then.
constexpr auto look_period = 20ms;

}  // namespace

Admission::Turn::Turn(Admission& admission, QueryControl& control, std::chrono::milliseconds patience)
    : admission_(admission), control_(control) {
  control.set_gate([this, patience] { wait(patience); });
}

Admission::Turn::~Turn() {
  control_.set_gate({});
  if (!is_listed_) return;
  const std::scoped_lock lock(admission_.mutex_);
  admission_.queue_.remove(&control_);
  admission_.admitted_.remove(&control_);
  admission_.changed_.notify_all();
}

void Admission::Turn::wait(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  std::unique_lock lock(admission_.mutex_);
  const auto place = admission_.queue_.insert(admission_.queue_.end(), &control_);
  is_listed_ = control_.memory.is_queued = true;
  const ScopeExit go_on([&] { control_.memory.is_queued = false; });
  while (place != admission_.queue_.begin() || !admission_.has_share()) {
    if (std::chrono::steady_clock::now() >= deadline) {
      throw Error(ErrorCode::too_many_simultaneous_queries,
                  "Too many heavy statements: this one waited {} ms for memory, and {} wait in all", patience.count(),
                  admission_.queue_.size())
          .with_hint("Try again later, or raise queue_max_wait_ms.");
    }
    admission_.changed_.wait_for(lock, look_period);
    lock.unlock();
    control_.check();
    lock.lock();
  }
  admission_.admitted_.splice(admission_.admitted_.end(), admission_.queue_, place);
  admission_.changed_.notify_all();
}

bool Admission::has_share() const {
  const uint64_t share = std::min(share_bytes, memory_limit_ / 4);
  uint64_t promised = 0;
  bool is_any_at_work = false;
  for (const QueryControl* other : admitted_) {
    if (std::chrono::nanoseconds(other->idle_ns()) > idle_time) continue;
    is_any_at_work = true;
    promised += share - std::min(share, other->memory.used());
  }
  return !is_any_at_work || server_memory_room() >= promised + share;
}

size_t Admission::queued() const {
  const std::scoped_lock lock(mutex_);
  return queue_.size();
}

}  // namespace stoa
