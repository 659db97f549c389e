#include "stoa/cluster/kafka.h"

#include <librdkafka/rdkafka.h>
#include <spdlog/spdlog.h>

#include <array>

#include "stoa/base/error.h"

namespace stoa {
namespace {

constexpr size_t kafka_batch_bytes = 64 << 20;
constexpr int kafka_poll_ms = 50;
constexpr int kafka_request_ms = 10'000;

template <typename T, void (*release)(T*)>
using KafkaHandle = std::unique_ptr<T, decltype([](T* handle) { release(handle); })>;

using KafkaConfiguration = KafkaHandle<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using PartitionList = KafkaHandle<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using Complaint = std::array<char, 512>;

KafkaConfiguration configuration_with(std::map<std::string, std::string> properties) {
  properties.insert(
      {{"auto.offset.reset", "earliest"}, {"client.id", "stoa"}, {"topic.metadata.refresh.interval.ms", "10000"}});
  // The offsets move with the rows. An incremental rebalance would leave a batch half ours.
  properties["enable.auto.commit"] = properties["enable.auto.offset.store"] = "false";
  if (properties["partition.assignment.strategy"].contains("cooperative") ||
      properties["partition.assignment.strategy"].empty()) {
    properties["partition.assignment.strategy"] = "range,roundrobin";
  }
  KafkaConfiguration configuration(rd_kafka_conf_new());
  for (const auto& [name, value] : properties) {
    if (Complaint complaint{}; rd_kafka_conf_set(configuration.get(), name.c_str(), value.c_str(), complaint.data(),
                                                 complaint.size()) != RD_KAFKA_CONF_OK) {
      throw Error(ErrorCode::bad_arguments, "Kafka: {}", complaint.data());
    }
  }
  return configuration;
}

void require_success(rd_kafka_resp_err_t code, std::string_view action) {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
    throw Error(ErrorCode::network_error, "Kafka: Cannot {}: {}", action, rd_kafka_err2str(code));
}

std::string text_of_bytes(const void* bytes, size_t size) {
  return bytes == nullptr ? "" : std::string(static_cast<const char*>(bytes), size);
}

std::string cluster_id(rd_kafka_t* handle) {
  char* text = rd_kafka_clusterid(handle, kafka_request_ms);
  if (text == nullptr) throw Error(ErrorCode::network_error, "Kafka: The brokers do not name their cluster");
  std::string id = text;
  rd_kafka_mem_free(handle, text);
  return id;
}

KafkaMessage copy_of(const rd_kafka_message_t& message) {
  KafkaMessage copy{.partition = {rd_kafka_topic_name(message.rkt), message.partition},
                    .offset = message.offset,
                    .key = text_of_bytes(message.key, message.key_len),
                    .payload = text_of_bytes(message.payload, message.len)};
  if (const int64_t time = rd_kafka_message_timestamp(&message, nullptr); time >= 0) copy.milliseconds = time;
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return copy;
  const char* name = nullptr;
  const void* value = nullptr;
  for (size_t size = 0;
       rd_kafka_header_get_all(headers, copy.headers.size(), &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR;) {
    copy.headers.emplace_back(name, text_of_bytes(value, size));
  }
  return copy;
}

}  // namespace

/// But for `log`, they run inside poll().
struct KafkaConsumer::Callbacks {
  static void rebalance(rd_kafka_t* handle, rd_kafka_resp_err_t event, rd_kafka_topic_partition_list_t* partitions,
                        void* self) {
    auto& consumer = *static_cast<KafkaConsumer*>(self);
    // Whoever gets these partitions next reads the messages again.
    consumer.batch_.clear();
    try {
      if (event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS && partitions->cnt > 0) {
        require_success(rd_kafka_committed(handle, partitions, kafka_request_ms), "ask for the group's offsets");
        const std::string cluster = cluster_id(handle);
        for (rd_kafka_topic_partition_t& partition : std::span(partitions->elems, partitions->cnt)) {
          require_success(partition.err, "ask for the group's offsets");
          const int64_t stored = consumer.hooks_.stored_offset({partition.topic, partition.partition}, cluster);
          if (stored >= 0) partition.offset = std::max(partition.offset, stored);
        }
      }
      if (event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS)
        return require_success(rd_kafka_assign(handle, partitions), "take partitions");
    } catch (...) {  // It must not pass through C.
      consumer.thrown_ = std::current_exception();
    }
    rd_kafka_assign(handle, nullptr);
  }

  static void error(rd_kafka_t* /*handle*/, int code, const char* reason, void* self) {
    auto& consumer = *static_cast<KafkaConsumer*>(self);
    if (code != RD_KAFKA_RESP_ERR__FATAL) return consumer.hooks_.on_trouble(reason);
    consumer.thrown_ = std::make_exception_ptr(Error(ErrorCode::network_error, "Kafka: {}", reason));
  }

  static void log(const rd_kafka_t* /*handle*/, int level, const char* topic, const char* text) {
    // Failures come as errors too. A reset of an offset, which may pass over messages, comes only here.
    constexpr int warning = 4;
    spdlog::log(level == warning ? spdlog::level::warn : spdlog::level::debug, "Kafka: {}: {}", topic, text);
  }
};

void KafkaConsumer::check(const std::map<std::string, std::string>& properties) { configuration_with(properties); }

KafkaConsumer::KafkaConsumer(const std::map<std::string, std::string>& properties, std::span<const std::string> topics,
                             Hooks hooks)
    : hooks_(std::move(hooks)) {
  KafkaConfiguration configuration = configuration_with(properties);
  rd_kafka_conf_set_opaque(configuration.get(), this);
  rd_kafka_conf_set_rebalance_cb(configuration.get(), Callbacks::rebalance);
  rd_kafka_conf_set_error_cb(configuration.get(), Callbacks::error);
  rd_kafka_conf_set_log_cb(configuration.get(), Callbacks::log);
  Complaint complaint{};
  KafkaHandle<rd_kafka_t, rd_kafka_destroy> handle(
      rd_kafka_new(RD_KAFKA_CONSUMER, configuration.get(), complaint.data(), complaint.size()));
  if (!handle) throw Error(ErrorCode::bad_arguments, "Kafka: {}", complaint.data());
  std::ignore = configuration.release();
  rd_kafka_poll_set_consumer(handle.get());
  const PartitionList list(rd_kafka_topic_partition_list_new(0));
  for (const std::string& topic : topics)
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), RD_KAFKA_PARTITION_UA);
  require_success(rd_kafka_subscribe(handle.get(), list.get()), "subscribe");
  handle_ = handle.release();
}

KafkaConsumer::~KafkaConsumer() {
  // To leave the group in good order takes an answer, which a broker that is down would not give for long.
  constexpr int most_polls = 40;
  KafkaHandle<rd_kafka_queue_t, rd_kafka_queue_destroy> queue(rd_kafka_queue_new(handle_));
  if (rd_kafka_error_t* error = rd_kafka_consumer_close_queue(handle_, queue.get())) rd_kafka_error_destroy(error);
  for (int polls = 0; polls < most_polls && rd_kafka_consumer_closed(handle_) == 0; ++polls)
    rd_kafka_queue_poll_callback(queue.get(), kafka_poll_ms);
  queue.reset();
  rd_kafka_destroy_flags(handle_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

std::vector<KafkaMessage> KafkaConsumer::poll(size_t most, std::chrono::milliseconds patience,
                                              const std::stop_token& stop) {
  const auto end = std::chrono::steady_clock::now() + patience;
  for (size_t bytes = 0; batch_.size() < most && bytes < kafka_batch_bytes && !stop.stop_requested() &&
                         std::chrono::steady_clock::now() < end;) {
    const KafkaHandle<rd_kafka_message_t, rd_kafka_message_destroy> message(
        rd_kafka_consumer_poll(handle_, kafka_poll_ms));
    if (thrown_) std::rethrow_exception(thrown_);
    if (!message) continue;
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      hooks_.on_trouble(rd_kafka_message_errstr(message.get()));
      continue;
    }
    batch_.push_back(copy_of(*message));
    bytes += message->len + message->key_len;
  }
  return std::exchange(batch_, {});
}

void KafkaConsumer::report(const KafkaOffsets& offsets) {
  const PartitionList list(rd_kafka_topic_partition_list_new(0));
  for (const auto& [partition, offset] : offsets)
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)->offset = offset;
  require_success(rd_kafka_commit(handle_, list.get(), 1), "report offsets");
}

}  // namespace stoa
