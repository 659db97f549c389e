#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>

#include "stoa/base/memory.h"

namespace stoa {

/// The progress of one running statement, and the ways to stop it. Thread-safe but for the setters,
/// which are called before it runs.
class QueryControl {
 public:
  void cancel() { cancelled_ = true; }

  /// `probe` says whether the client has gone. check() asks it now and then, from any thread, one at a time.
  void set_disconnect_probe(std::function<bool()> probe) { disconnect_probe_ = std::move(probe); }

  /// Counted from the start of the statement. 0 means no limit.
  void set_time_limit(double seconds) { time_limit_seconds_ = seconds; }

  /// 0 means no limit.
  void set_read_limit(uint64_t rows) { read_limit_rows_ = rows; }

  /// check() on this thread calls `gate` once, when the statement has ceased to be light. It may block, and throw.
  void set_gate(std::function<void()> gate);

  /// The time since this thread last called check(). Requires: set_gate().
  [[nodiscard]] uint64_t idle_ns() const;

  /// Throws if the statement was cancelled or has passed a limit. Cheap enough to call for each batch.
  void check();

  [[nodiscard]] uint64_t elapsed_ns() const;
  [[nodiscard]] uint64_t peak_memory() const { return memory.peak(); }

  MemoryAccount memory;
  std::atomic<uint64_t> read_rows = 0;
  std::atomic<uint64_t> read_bytes = 0;
  std::atomic<uint64_t> written_rows = 0;
  std::atomic<uint64_t> written_bytes = 0;
  std::atomic<uint64_t> total_rows_to_read = 0;
  std::atomic<uint64_t> result_rows = 0;
  std::atomic<uint64_t> result_bytes = 0;

 private:
  static constexpr uint64_t probe_period_ns = 50'000'000;

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<bool> cancelled_ = false;
  std::atomic<uint64_t> next_probe_ns_ = probe_period_ns;
  std::function<bool()> disconnect_probe_;
  std::function<void()> gate_;
  std::thread::id own_thread_;
  std::atomic<uint64_t> last_check_ns_ = 0;
  double time_limit_seconds_ = 0;
  uint64_t read_limit_rows_ = 0;
};

}  // namespace stoa
