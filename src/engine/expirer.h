#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "stoa/base/query_control.h"
#include "stoa/catalog/catalog.h"

namespace stoa {

struct EngineState;

/// Applies the TTL rules of all tables in the background. It looks at a table every few seconds, or less often if that
/// would take more than a small share of the time. Without such tables its thread sleeps. Thread-safe.
class Expirer {
 public:
  explicit Expirer(EngineState& engine);
  ~Expirer();
  Expirer(const Expirer&) = delete;
  Expirer& operator=(const Expirer&) = delete;

  /// To be called when a table with a TTL may have appeared.
  void wake();

  void set_stopped(TableId table, bool stopped);
  [[nodiscard]] bool is_stopped(TableId table) const;

 private:
  using Clock = std::chrono::steady_clock;

  void work();
  void expire(const NamedTable& table, QueryControl& control);

  EngineState& engine_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::set<TableId> stopped_;
  QueryControl* running_ = nullptr;
  bool is_woken_ = false;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace stoa
