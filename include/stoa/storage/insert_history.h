#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "stoa/base/bytes.h"
#include "stoa/storage/persistent_map.h"

namespace stoa {

/// Is the same for an insert and its retries.
using InsertId = std::array<uint64_t, 2>;

struct RememberedInsert {
  uint64_t table = 0;
  InsertId id{};
  std::vector<std::string> partitions;
  uint64_t window = 0;

  /// When it was made, since 1970. 0 in a table that does not forget by age.
  int64_t second = 0;

  /// An earlier try counts only if it was made at this second or later. Not stored if `second` is 0.
  int64_t since = 0;

  /// Without the table.
  void encode(ByteWriter& out, bool with_times) const;
  [[nodiscard]] static RememberedInsert decode(uint64_t table, ByteReader& in, bool with_times);
};

/// The latest inserts into a table, each with the partitions that it wrote to. Copied in constant time.
class InsertHistory {
 public:
  [[nodiscard]] bool empty() const { return by_id_.empty(); }

  /// None unless the insert is among the last `window`, and was made at the second `since` or later.
  [[nodiscard]] std::span<const std::string> partitions_of(const InsertId& id, uint64_t window, int64_t since) const;

  /// Makes it the latest, with its partitions besides those that it had, and keeps the last of its window.
  void add(RememberedInsert insert);
  void forget(const std::string& partition);

  /// What makes the same history for `table`, oldest first.
  [[nodiscard]] std::vector<RememberedInsert> restated(uint64_t table) const;

 private:
  struct Insert {
    uint64_t number = 0;
    std::vector<std::string> partitions;
    int64_t second = 0;
  };

  PersistentMap<InsertId, Insert> by_id_;
  PersistentMap<uint64_t, InsertId> by_number_;
  uint64_t last_number_ = 0;
};

}  // namespace stoa
