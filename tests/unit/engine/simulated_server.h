#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <sstream>

#include "stoa/engine/engine.h"
#include "storage/simulated_disk.h"

namespace stoa {

/// How many times the usual work a test does: `make torture` sets it.
inline uint64_t test_scale() {
  const char* scale = std::getenv("STOA_TEST_SCALE");
  return scale == nullptr ? 1 : std::stoull(scale);
}

/// An engine on a simulated disk, which writes a checkpoint every few commits.
class SimulatedServer {
 public:
  explicit SimulatedServer(SimulatedDisk& disk)
      : engine_({.data_folder = "/data", .query_log = {.bytes = 0}, .files = &disk, .checkpoint_bytes = 16 << 10}) {}

  /// Thread-safe.
  std::string run(std::string_view sql) {
    TextResult result;
    engine_.open_own_session()->execute({.sql = sql}, result, std::make_shared<QueryControl>());
    return std::move(result.text);
  }

  /// The users, and the definition and a digest of the rows of each table in `default`. Merges do not change it.
  std::string contents() {
    std::string text = run("SELECT name FROM system.users ORDER BY name");
    text += run("SELECT DISTINCT table, partition_id FROM system.detached_parts ORDER BY ALL");
    std::istringstream tables(
        run("SELECT name, create_table_query FROM system.tables WHERE database = 'default' ORDER BY name"));
    for (std::string name, definition; tables >> name && std::getline(tables, definition);) {
      text += definition + ": ";
      text += run(fmt::format("SELECT count(), sum(cityHash64(tuple(*))) FROM {} SETTINGS final = 1", name));
    }
    return text;
  }

 private:
  Engine engine_;
};

/// Statements that set tables up, and then one of each kind that writes, in a random order. A few may be refused.
inline std::vector<std::string> random_statements(std::mt19937_64& random) {
  const auto pick = [&](uint64_t count) { return random() % count; };
  const auto insert = [&](std::string_view table, uint64_t rows) {
    return fmt::format(
        "INSERT INTO {} (k, n, s) SELECT number * 7 % 1000, cityHash64(number, {}) % 1000000000, "
        "hex(sipHash128(number, {})) FROM numbers({})",
        table, pick(1000), pick(1000), rows);
  };
  // Its parts are too large for the commit log.
  constexpr uint64_t large = 24'000;
  std::vector<std::string> statements{
      "CREATE TABLE t (k UInt32, n UInt64, s String, INDEX i n TYPE minmax, PROJECTION p (SELECT k, count() GROUP BY "
      "k)) "
      "PARTITION BY k % 2 ORDER BY k SETTINGS non_replicated_deduplication_window = 2",
      "CREATE TABLE latest (k UInt32, n UInt64, s String) ENGINE = ReplacingMergeTree(n) ORDER BY k",
      "CREATE TABLE sums (k UInt32, n UInt64) ENGINE = SummingMergeTree ORDER BY k",
      "CREATE MATERIALIZED VIEW feed TO sums AS SELECT k % 10 AS k, sum(n) AS n FROM t GROUP BY k",
      "CREATE TABLE other (k UInt32, n UInt64, s String) PARTITION BY k % 2 ORDER BY k",
      insert("t", large),
      insert("other", 100),
      "BACKUP TABLE t TO File('/backups/first')"};
  const auto fixed = static_cast<ptrdiff_t>(statements.size());
  for (const char* table : {"t", "t", "latest", "latest", "other"}) statements.push_back(insert(table, 1 + pick(200)));
  statements.insert(statements.end(), {insert("t", large),
                                       insert("other", large),
                                       "OPTIMIZE TABLE t FINAL",
                                       "OPTIMIZE TABLE latest FINAL",
                                       "OPTIMIZE TABLE sums FINAL",
                                       fmt::format("UPDATE t SET n = n + 1 WHERE k = {}", pick(1000)),
                                       fmt::format("ALTER TABLE t UPDATE s = lower(s) WHERE k > {}", pick(500)),
                                       fmt::format("DELETE FROM t WHERE n % 5 = {}", pick(5)),
                                       fmt::format("DELETE FROM latest WHERE k % 3 = {}", pick(3)),
                                       "ALTER TABLE t ADD COLUMN d UInt16 DEFAULT k + 1",
                                       "ALTER TABLE latest MODIFY COLUMN s Nullable(String), MODIFY COMMENT 'changed'",
                                       "ALTER TABLE other MODIFY ORDER BY (n, k)",
                                       fmt::format("ALTER TABLE t DETACH PARTITION {}", pick(2)),
                                       "ALTER TABLE t ATTACH PARTITION ALL",
                                       fmt::format("ALTER TABLE other DROP PARTITION {}", pick(2)),
                                       "ALTER TABLE other REPLACE PARTITION 1 FROM t",
                                       "TRUNCATE TABLE latest",
                                       "CREATE MATERIALIZED VIEW filled ORDER BY k POPULATE AS SELECT k, n FROM t",
                                       "CREATE OR REPLACE TABLE copy ORDER BY n AS SELECT * FROM t",
                                       "RENAME TABLE copy TO renamed",
                                       "DROP TABLE IF EXISTS copy, filled",
                                       "CREATE USER alice",
                                       "RESTORE TABLE t AS restored FROM File('/backups/first')"});
  std::shuffle(statements.begin() + fixed, statements.end(), random);
  return statements;
}

}  // namespace stoa
