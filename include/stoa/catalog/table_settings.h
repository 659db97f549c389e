#pragma once

#include "stoa/sql/query.h"

namespace stoa {

/// The settings of a MergeTree table that have an effect.
struct TableSettings {
  uint64_t index_granularity = 8192;
  bool allow_nullable_key = false;
  bool allow_floating_point_partition_key = false;
  bool ttl_only_drop_parts = false;

  /// How many of the latest inserts are known again if they are retried.
  uint64_t deduplication_window = 0;

  /// For how long they are. 0 is for ever.
  uint64_t deduplication_seconds = 0;

  /// Passes over a setting that only tunes ClickHouse's internals. Throws for one that is unknown, or that asks for
  /// behaviour that Stoa lacks.
  [[nodiscard]] static TableSettings read(const sql::SettingList& list, bool is_replicated);
};

}  // namespace stoa
