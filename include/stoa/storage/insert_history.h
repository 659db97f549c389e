#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "stoa/storage/persistent_map.h"

namespace stoa {

/// Is the same for an insert and its retries.
using InsertId = std::array<uint64_t, 2>;

/// The latest inserts into a table, each with the partitions that it wrote to. Copied in constant time.
class InsertHistory {
 public:
  [[nodiscard]] bool empty() const { return by_id_.empty(); }

  /// None unless the insert is among the last `window`.
  [[nodiscard]] std::span<const std::string> partitions_of(const InsertId& id, uint64_t window) const;

  /// Makes it the latest, with `partitions` besides those that it had, and keeps the last `window`.
  void add(const InsertId& id, std::vector<std::string> partitions, uint64_t window);
  void forget(const std::string& partition);

  /// Oldest first.
  void for_each(const std::function<void(const InsertId&, const std::vector<std::string>&)>& visit) const;

 private:
  struct Insert {
    uint64_t number = 0;
    std::vector<std::string> partitions;
  };

  PersistentMap<InsertId, Insert> by_id_;
  PersistentMap<uint64_t, InsertId> by_number_;
  uint64_t last_number_ = 0;
};

}  // namespace stoa
