#include "stoa/base/query_control.h"

#include <limits>
#include <utility>

#include "stoa/base/error.h"

namespace stoa {

uint64_t QueryControl::elapsed_ns() const {
  return static_cast<uint64_t>(std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count());
}

void QueryControl::set_gate(std::function<void()> gate) {
  gate_ = std::move(gate);
  own_thread_ = std::this_thread::get_id();
}

uint64_t QueryControl::idle_ns() const {
  const uint64_t last_ns = last_check_ns_.load(std::memory_order_relaxed);
  return elapsed_ns() - last_ns;
}

void QueryControl::check() {
  const uint64_t now_ns = elapsed_ns();
  if (own_thread_ == std::this_thread::get_id()) {
    last_check_ns_.store(now_ns, std::memory_order_relaxed);
    if (gate_ && memory.used() >= light_statement_bytes) std::exchange(gate_, nullptr)();
  }
  uint64_t due_ns = next_probe_ns_.load(std::memory_order_relaxed);
  if (disconnect_probe_ && now_ns >= due_ns &&
      next_probe_ns_.compare_exchange_strong(due_ns, std::numeric_limits<uint64_t>::max())) {
    if (disconnect_probe_()) cancel();
    next_probe_ns_ = now_ns + probe_period_ns;
  }
  if (cancelled_) throw Error(ErrorCode::query_was_cancelled, "Query was cancelled");

  const double seconds = static_cast<double>(now_ns) / 1e9;
  if (time_limit_seconds_ > 0 && seconds > time_limit_seconds_) {
    throw Error(ErrorCode::timeout_exceeded,
                "Timeout exceeded: elapsed {:.3f} seconds, maximum: {} (max_execution_time)", seconds,
                time_limit_seconds_);
  }
  if (read_limit_rows_ > 0 && read_rows > read_limit_rows_) {
    throw Error(ErrorCode::too_many_rows, "Limit for rows to read exceeded: {} rows, maximum: {} (max_rows_to_read)",
                read_rows.load(), read_limit_rows_);
  }
  // One that waits takes no more, so others' use of the server's memory is no reason to fail it.
  if (!memory.is_queued) memory.require_room(0);
}

}  // namespace stoa
