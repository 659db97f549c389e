#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

struct rd_kafka_s;

namespace stoa {

struct KafkaPartition {
  std::string topic;
  int32_t number = 0;

  auto operator<=>(const KafkaPartition&) const = default;
};

/// For each partition, the offset of the next message to read.
using KafkaOffsets = std::map<KafkaPartition, int64_t>;

struct KafkaMessage {
  KafkaPartition partition;
  int64_t offset = 0;
  std::optional<int64_t> milliseconds;
  std::string key;
  std::string payload;
  std::vector<std::pair<std::string, std::string>> headers;
};

/// A member of a consumer group. For one thread.
class KafkaConsumer {
 public:
  struct Hooks {
    /// Asked when the group assigns a partition of the cluster with that id: its stored offset, or -1. The group's own
    /// counts if it is later.
    std::function<int64_t(const KafkaPartition&, std::string_view cluster)> stored_offset;

    /// Is told of trouble that the consumer outlasts, such as a broker that is down.
    std::function<void(std::string_view)> on_trouble;
  };

  /// Throws if a property is unknown or has a bad value.
  static void check(const std::map<std::string, std::string>& properties);

  KafkaConsumer(const std::map<std::string, std::string>& properties, std::span<const std::string> topics, Hooks hooks);
  ~KafkaConsumer();
  KafkaConsumer(const KafkaConsumer&) = delete;
  KafkaConsumer& operator=(const KafkaConsumer&) = delete;

  /// The messages that come within `patience`, up to `most` and to a bound on their bytes.
  [[nodiscard]] std::vector<KafkaMessage> poll(size_t most, std::chrono::milliseconds patience,
                                               const std::stop_token& stop);

  /// Tells the group, without waiting.
  void report(const KafkaOffsets& offsets);

 private:
  struct Callbacks;

  Hooks hooks_;
  std::vector<KafkaMessage> batch_;
  std::exception_ptr thrown_;
  rd_kafka_s* handle_ = nullptr;
};

}  // namespace stoa
