#pragma once

#include <deque>
#include <mutex>

#include "stoa/catalog/catalog.h"
#include "stoa/cluster/config.h"
#include "stoa/cluster/kafka.h"

namespace stoa {

struct EngineState;

/// A thread for each Kafka table that has a materialized view, which reads its topics into the views. Thread-safe.
class KafkaFeeds {
 public:
  struct Status {
    KafkaOffsets offsets;

    /// The latest few.
    std::deque<std::pair<WallTime, std::string>> problems;
    uint64_t messages = 0;
    uint64_t skipped = 0;
    uint64_t commits = 0;
    bool is_reading = false;
  };

  explicit KafkaFeeds(EngineState& engine);
  ~KafkaFeeds();
  KafkaFeeds(const KafkaFeeds&) = delete;
  KafkaFeeds& operator=(const KafkaFeeds&) = delete;

  /// Throws if no consumer could be made for the table.
  static void check(const Table& table, const ClusterConfig& config);

  /// To be called when tables or views may have come, gone or changed.
  void follow_catalog();
  [[nodiscard]] Status status(TableId table) const;

 private:
  class Feed;

  EngineState& engine_;
  mutable std::mutex mutex_;
  std::map<TableId, std::unique_ptr<Feed>> feeds_;
};

}  // namespace stoa
