#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "stoa/storage/snapshot.h"

namespace stoa {

/// The latest changes to rows that have been made since the server started, for system.mutations. Thread-safe.
class MutationLog {
 public:
  struct Entry {
    TableId table = 0;
    uint64_t number = 0;
    std::string command;
    WallTime time;
  };

  void add(TableId table, std::string command) {
    constexpr size_t most_entries = 1000;
    constexpr size_t most_command_bytes = 4096;
    command.resize(std::min(command.size(), most_command_bytes));
    const std::scoped_lock lock(mutex_);
    entries_.push_back({.table = table, .number = ++count_, .command = std::move(command), .time = wall_time_now()});
    if (entries_.size() > most_entries) entries_.pop_front();
  }

  [[nodiscard]] std::vector<Entry> entries() const {
    const std::scoped_lock lock(mutex_);
    return {entries_.begin(), entries_.end()};
  }

 private:
  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  uint64_t count_ = 0;
};

}  // namespace stoa
