#include "engine/advice_evidence.h"

#include <ranges>

#include "engine/background.h"
#include "engine/system_tables.h"

namespace stoa {
namespace {

constexpr std::string_view scans_query = R"(
SELECT scan.table_id, scan.key_hash, arrayMap(f -> f.column, scan.filters),
  arrayMap(f -> f.column, arrayFilter(f -> f.share_passed <= 0.1 AND scan.granules_read >= {1}
    AND scan.granules_read >= 4 * scan.groups_left AND 2 * scan.granules_read > scan.granules_of_groups, scan.filters)),
  count(), sum(scan.granules_read), toUInt64(sum(scan.granules_of_groups - scan.granules_left))
FROM system.query_log ARRAY JOIN scans AS scan
WHERE type = 'QueryFinish' AND event_time > now() - INTERVAL {0} DAY AND scan.granules >= {1} AND notEmpty(scan.filters)
GROUP BY 1, 2, 3, 4)";

constexpr std::string_view indexes_query = R"(
SELECT scan.table_id, used.signature, count(), countIf(used.granules_before >= {1}),
  sum(used.granules_before), sum(used.granules_after)
FROM system.query_log ARRAY JOIN scans AS scan ARRAY JOIN scan.indexes AS used
WHERE type = 'QueryFinish' AND event_time > now() - INTERVAL {0} DAY
GROUP BY 1, 2)";

SystemRows rows_of(std::string_view query, StatementContext& context) {
  return select_rows(fmt::format(fmt::runtime(query), evidence_days, least_granules), context);
}

std::vector<std::string> texts_of(const Value& array) {
  return array.list() | std::views::transform(&Value::text) | std::ranges::to<std::vector>();
}

}  // namespace

std::map<TableId, TableEvidence> gather_evidence(const StatementContext& context) {
  std::map<TableId, TableEvidence> tables;
  const auto gather = [&](StatementContext& own) {
    for (const Value::List& row : rows_of(scans_query, own)) {
      tables[row[0].as<TableId>()].scans.push_back({.key_hash = row[1].as<uint64_t>(),
                                                    .filtered = texts_of(row[2]),
                                                    .missed = texts_of(row[3]),
                                                    .scans = row[4].as<uint64_t>(),
                                                    .granules_read = row[5].as<uint64_t>(),
                                                    .granules_skipped = row[6].as<uint64_t>()});
    }
    for (const Value::List& row : rows_of(indexes_query, own)) {
      tables[row[0].as<TableId>()].indexes[row[1].as<uint64_t>()] = {.scans = row[2].as<uint64_t>(),
                                                                     .telling_scans = row[3].as<uint64_t>(),
                                                                     .granules_before = row[4].as<uint64_t>(),
                                                                     .granules_after = row[5].as<uint64_t>()};
    }
  };
  // As the server's own statement: the reader's rights and settings are not those for the log.
  QueryControl control;
  control.set_disconnect_probe([&] {
    context.resources().control.check();
    return false;
  });
  EngineState& engine = context.session().engine;
  run_in_background(engine, engine.access.access_of(std::nullopt), std::string(default_database), control, gather);
  return tables;
}

}  // namespace stoa
