#pragma once

#include <map>
#include <string>
#include <vector>

#include "stoa/base/settings.h"
#include "stoa/sql/statement.h"

// What the engines that reach other servers take. In a definition that is kept, their texts are string literals.
namespace stoa {

[[nodiscard]] bool is_replicated(const sql::StorageDefinition& storage);

/// MergeTree for ReplicatedMergeTree('path', 'name'), and so on. Any other engine stays as it is.
[[nodiscard]] sql::NamedCall without_replication(sql::NamedCall engine);

/// Both may hold macros.
struct ReplicaName {
  std::string path;
  std::string name;

  /// They are empty if the engine does not give them.
  [[nodiscard]] static ReplicaName of(const sql::NamedCall& engine);

  /// The reverse of without_replication().
  [[nodiscard]] sql::NamedCall put_into(sql::NamedCall engine) const;
};

struct DistributedTarget {
  /// May hold macros.
  std::string cluster;
  sql::TableName table;

  /// May be null.
  sql::ExprPtr sharding_key;

  [[nodiscard]] static DistributedTarget of(const sql::StorageDefinition& storage);
};

struct KafkaSource {
  /// These may hold macros.
  std::vector<std::string> topics;
  std::map<std::string, std::string> properties;

  std::string format;
  std::vector<SettingChange> format_settings;

  /// A batch ends at either.
  uint64_t batch_messages = 1 << 16;
  uint64_t batch_milliseconds = 500;

  /// How many bad messages of a batch are logged and passed over, before one stops the reading.
  uint64_t broken_to_skip = 0;

  /// Whether a bad message becomes a row with `_error` and `_raw_message` instead.
  bool streams_errors = false;

  [[nodiscard]] static KafkaSource of(const sql::StorageDefinition& storage);

  /// They follow the table's own.
  [[nodiscard]] static std::vector<sql::ColumnDefinition> virtual_columns();
};

}  // namespace stoa
