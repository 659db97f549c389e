#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>

#include "stoa/base/query_control.h"

namespace stoa {

/// Makes heavy statements take turns while the server's memory is short.
///
/// Nobody knows what a statement will need, so each starts at once, and queues when it ceases to be light. The first in
/// the queue goes on when there is a share of memory for it, beside the shares of those that have gone before and
/// are at work. One that waits for its client or for a lock is not at work, so it holds up no other. Thread-safe.
class Admission {
 public:
  explicit Admission(uint64_t memory_limit) : memory_limit_(memory_limit) {}

  /// While it lives, the statement of `control`, which runs on this thread, is subject to admission.
  class Turn {
   public:
    /// After `patience` in the queue, the statement fails with too_many_simultaneous_queries.
    Turn(Admission& admission, QueryControl& control, std::chrono::milliseconds patience);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

   private:
    void wait(std::chrono::milliseconds patience);

    Admission& admission_;
    QueryControl& control_;
    bool is_listed_ = false;
  };

  [[nodiscard]] size_t queued() const;

 private:
  [[nodiscard]] bool has_share() const;

  const uint64_t memory_limit_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::list<const QueryControl*> queue_;
  std::list<const QueryControl*> admitted_;
};

}  // namespace stoa
