#include "stoa/catalog/engine_arguments.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "stoa/base/error.h"
#include "stoa/base/parse_number.h"
#include "stoa/base/text.h"
#include "stoa/sql/parser.h"

namespace stoa {
namespace {

constexpr std::string_view replicated_prefix = "Replicated";

bool is_string_literal(const sql::ExprPtr& argument) {
  const auto* literal = argument->as<sql::Literal>();
  return literal != nullptr && literal->kind == sql::Literal::Kind::string;
}

const std::string& text_at(const sql::NamedCall& engine, size_t index) {
  if (const auto* literal = engine.arguments[index]->as<sql::Literal>()) return literal->text;
  throw Error(ErrorCode::bad_arguments, "Argument {} of the engine {} must be a literal", index + 1, engine.name);
}

void expect_arguments(const sql::NamedCall& engine, size_t least, size_t most) {
  if (engine.arguments.size() >= least && engine.arguments.size() <= most) return;
  throw Error(ErrorCode::number_of_arguments_doesnt_match, "The engine {} takes {} to {} arguments, not {}",
              engine.name, least, most, engine.arguments.size());
}

uint64_t kafka_number(const std::string& name, const std::string& text) {
  if (const auto number = parse_number<uint32_t>(text)) return *number;
  throw Error(ErrorCode::bad_arguments, "Setting {} is a number, not {}", name, quoted_text(text));
}

constexpr auto kafka_properties = std::to_array<std::pair<std::string_view, const char*>>({
    {"kafka_broker_list", "metadata.broker.list"},
    {"kafka_group_name", "group.id"},
    {"kafka_client_id", "client.id"},
    {"kafka_security_protocol", "security.protocol"},
    {"kafka_sasl_mechanism", "sasl.mechanism"},
    {"kafka_sasl_username", "sasl.username"},
    {"kafka_sasl_password", "sasl.password"},
});

/// They tune how ClickHouse polls or produces.
constexpr auto inert_kafka_settings = std::to_array<std::string_view>(
    {"kafka_commit_every_batch", "kafka_commit_on_select", "kafka_consumer_reschedule_ms",
     "kafka_consumers_pool_ttl_ms", "kafka_max_rows_per_message", "kafka_num_consumers", "kafka_poll_max_batch_size",
     "kafka_poll_timeout_ms", "kafka_row_delimiter", "kafka_thread_per_consumer"});

void set_kafka_option(KafkaSource& source, const std::string& name, const std::string& text) {
  const auto* property = std::ranges::find(kafka_properties, name, [](const auto& pair) { return pair.first; });
  if (property != kafka_properties.end()) {
    source.properties[property->second] = text;
  } else if (name == "kafka_topic_list") {
    source.topics.clear();
    for (const auto piece : std::views::split(text, ',')) {
      std::erase(source.topics.emplace_back(std::string_view(piece)), ' ');
    }
  } else if (name == "kafka_format") {
    source.format = text;
  } else if (name == "kafka_max_block_size" || name == "kafka_flush_interval_ms") {
    const uint64_t number = kafka_number(name, text);
    if (number > 0) (name == "kafka_max_block_size" ? source.batch_messages : source.batch_milliseconds) = number;
  } else if (name == "kafka_skip_broken_messages") {
    source.broken_to_skip = kafka_number(name, text);
  } else if (name == "kafka_handle_error_mode" && (text == "default" || text == "stream")) {
    source.streams_errors = text == "stream";
  } else if (!name.starts_with("kafka_")) {
    Settings().set(name, text);
    source.format_settings.push_back({name, text});
  } else if (!std::ranges::contains(inert_kafka_settings, name)) {
    throw Error(ErrorCode::not_implemented, "Setting {} = {} is not supported for the engine Kafka", name,
                quoted_text(text));
  }
}

}  // namespace

bool is_replicated(const sql::StorageDefinition& storage) {
  return storage.engine && storage.engine->name.starts_with(replicated_prefix);
}

sql::NamedCall without_replication(sql::NamedCall engine) {
  if (!engine.name.starts_with(replicated_prefix) || !engine.name.ends_with("MergeTree")) return engine;
  if (!ReplicaName::of(engine).path.empty())
    engine.arguments.erase(engine.arguments.begin(), engine.arguments.begin() + 2);
  engine.name.erase(0, replicated_prefix.size());
  return engine;
}

ReplicaName ReplicaName::of(const sql::NamedCall& engine) {
  const sql::ExprList& arguments = engine.arguments;
  if (arguments.empty() || !is_string_literal(arguments[0])) return {};
  if (arguments.size() < 2 || !is_string_literal(arguments[1]) || text_at(engine, 0).empty() ||
      text_at(engine, 1).empty()) {
    throw Error(ErrorCode::bad_arguments, "{} takes a path in ZooKeeper and the name of the replica, or neither",
                engine.name);
  }
  return {text_at(engine, 0), text_at(engine, 1)};
}

sql::NamedCall ReplicaName::put_into(sql::NamedCall engine) const {
  engine.name.insert(0, replicated_prefix);
  engine.arguments.insert(engine.arguments.begin(), {sql::make_literal(sql::Literal::Kind::string, path),
                                                     sql::make_literal(sql::Literal::Kind::string, name)});
  return engine;
}

DistributedTarget DistributedTarget::of(const sql::StorageDefinition& storage) {
  const sql::NamedCall& engine = storage.engine.value();
  // The fifth argument and these settings are about a queue of inserts, which Stoa does not have.
  expect_arguments(engine, 3, 5);
  for (const sql::Setting& setting : storage.settings) {
    const auto is_start = [&](const char* start) { return setting.name.starts_with(start); };
    if (std::ranges::any_of(
            std::array{"background_insert_", "bytes_to_", "flush_on_", "fsync_", "max_delay_", "monitor_"}, is_start))
      continue;
    throw Error(ErrorCode::not_implemented, "Setting {} is not supported for the engine Distributed", setting.name);
  }
  return {.cluster = text_at(engine, 0),
          .table = {text_at(engine, 1), text_at(engine, 2)},
          .sharding_key = engine.arguments.size() > 3 ? engine.arguments[3] : nullptr};
}

KafkaSource KafkaSource::of(const sql::StorageDefinition& storage) {
  constexpr std::array by_position{"kafka_broker_list", "kafka_topic_list", "kafka_group_name", "kafka_format"};
  const sql::NamedCall& engine = storage.engine.value();
  expect_arguments(engine, 0, by_position.size());
  KafkaSource source;
  for (size_t i = 0; i < engine.arguments.size(); ++i) set_kafka_option(source, by_position[i], text_at(engine, i));
  for (const sql::Setting& setting : storage.settings) {
    if (setting.value) set_kafka_option(source, setting.name, setting.value->text);
  }
  if (source.properties["metadata.broker.list"].empty() || source.properties["group.id"].empty() ||
      source.topics.empty() || source.format.empty()) {
    throw Error(ErrorCode::number_of_arguments_doesnt_match, "The engine Kafka needs {}, {}, {} and {}", by_position[0],
                by_position[1], by_position[2], by_position[3]);
  }
  return source;
}

std::vector<sql::ColumnDefinition> KafkaSource::virtual_columns() {
  return sql::parse_columns(
      "_topic LowCardinality(String) MATERIALIZED '', _partition UInt64 MATERIALIZED 0, _offset UInt64 MATERIALIZED 0, "
      "_key String MATERIALIZED '', _timestamp Nullable(DateTime) MATERIALIZED NULL, "
      "_timestamp_ms Nullable(DateTime64(3)) MATERIALIZED NULL, `_headers.name` Array(String) MATERIALIZED [], "
      "`_headers.value` Array(String) MATERIALIZED [], _raw_message String MATERIALIZED '', _error String MATERIALIZED "
      "''");
}

}  // namespace stoa
