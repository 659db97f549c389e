#include "fuzz/sandbox.h"
#include "fuzz/targets.h"
#include "stoa/sql/parser.h"
#include "stoa/sql/printer.h"

namespace stoa::fuzz {
namespace {

/// The first byte of an input chooses the format, and whether the types are given or inferred.
Target formats(const std::vector<std::string>& names) {
  const auto sandbox = std::make_shared<Sandbox>();
  Target target{.run = [=](std::string_view input) {
    if (input.empty()) return;
    const size_t choice = static_cast<uint8_t>(input[0]) % (2 * names.size());
    const std::string& name = names[choice / 2];
    sandbox->feed(choice % 2 == 0 ? "INSERT INTO wide FORMAT " + name
                                  : fmt::format("SELECT * FROM format({}, {{data:String}})", name),
                  input.substr(1));
  }};
  sandbox->prepare("CREATE TABLE rows AS wide ENGINE = Memory");
  sandbox->prepare("INSERT INTO rows " + fmt::format(wide_rows, 3));
  // Compression would hide the pages from the fuzzer.
  sandbox->prepare("SET output_format_parquet_compression_method = 'none', output_format_parquet_write_checksums = 0");
  for (size_t choice = 0; choice < 2 * names.size(); ++choice) {
    const std::string& name = names[choice / 2];
    if (choice % 2 == 1 && name == "RowBinary") continue;
    target.seeds.push_back(static_cast<char>(choice) + sandbox->prepare("SELECT * FROM rows FORMAT " + name));
  }
  return target;
}

}  // namespace

Target sql_text() {
  return {
      .run = [](std::string_view input) { std::ignore = sql::to_sql(sql::parse_statement(input)); },
      .seeds = {
          "WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM r) SELECT * EXCEPT a, x -> [x].1, CASE WHEN "
          "a "
          "BETWEEN 1 AND 0x2 THEN 'b' END, sum(c) OVER (ORDER BY d ROWS 1 PRECEDING) FROM r ASOF LEFT JOIN s USING (k) "
          "WHERE e::Date > now() - INTERVAL 1 DAY GROUP BY ROLLUP(a) ORDER BY a WITH FILL LIMIT 1 BY b SETTINGS c = 1",
          fmt::format("CREATE TABLE t ({}, INDEX i n TYPE set(1)) ORDER BY n TTL day + 1 GROUP BY n", wide_columns),
          "CREATE MATERIALIZED VIEW v REFRESH EVERY 1 HOUR OFFSET 5 MINUTE TO t AS SELECT trim(BOTH 'x' FROM a)",
          "CREATE DICTIONARY d (k UInt64) PRIMARY KEY k SOURCE(CLICKHOUSE(TABLE t)) LAYOUT(FLAT) LIFETIME(MIN 0 MAX 1)",
          "ALTER TABLE t ADD COLUMN c UInt8 CODEC(ZSTD(1)) AFTER b, UPDATE a = 1 IN PARTITION 2 WHERE b",
          "CREATE USER u IDENTIFIED BY 'p' HOST IP '::1' SETTINGS max_threads = 1 MAX 2",
          "GRANT SELECT(a), INSERT ON d.t TO u WITH GRANT OPTION",
          "BACKUP TABLE t AS u PARTITIONS 1, 2, ALL EXCEPT DATABASE d TO File('f') SETTINGS base_backup = File('e')"}};
}

Target text_formats() {
  return formats({"CSV", "CSVWithNamesAndTypes", "TabSeparated", "TSVWithNames", "TSKV", "Values", "CustomSeparated",
                  "JSONEachRow", "JSON", "JSONCompact", "JSONCompactEachRow", "JSONStringsEachRow", "JSONColumns",
                  "JSONColumnsWithMetadata", "JSONObjectEachRow"});
}

Target binary_formats() { return formats({"Native", "RowBinary", "RowBinaryWithNamesAndTypes"}); }

Target parquet() { return formats({"Parquet"}); }

Target aggregate_states() {
  static constexpr auto calls = std::to_array<std::string_view>({"uniq(n)",
                                                                 "uniqExact(s)",
                                                                 "uniqExact(n, s)",
                                                                 "groupArray(s)",
                                                                 "groupArray(3)([n])",
                                                                 "groupUniqArray(n)",
                                                                 "groupBitmap(n)",
                                                                 "quantile(n)",
                                                                 "quantileExact(n)",
                                                                 "quantilesTDigest(0.1, 0.9)(n)",
                                                                 "quantileExactWeighted(n, n)",
                                                                 "topK(2)(s)",
                                                                 "min(s)",
                                                                 "any(tuple(n, s))",
                                                                 "argMax(s, n)",
                                                                 "avg(n)",
                                                                 "sumDistinct(n)",
                                                                 "varPop(n)",
                                                                 "corr(n, n)",
                                                                 "sumMap([s], [n])",
                                                                 "maxMap(map(s, n))",
                                                                 "sumForEach([n, n])",
                                                                 "countResample(0, 9, 3)(n)",
                                                                 "maxOrNull(n)",
                                                                 "histogram(3)(n)",
                                                                 "entropy(s)",
                                                                 "windowFunnel(9)(n, n = 1, n = 2)",
                                                                 "sequenceCount('(?1)(?2)')(n, n = 1, n = 2)",
                                                                 "retention(n = 1, n = 2)",
                                                                 "groupArrayInsertAt(s, n)",
                                                                 "groupArraySorted(3)(n)",
                                                                 "groupArrayMovingSum(n)",
                                                                 "groupConcat(s)",
                                                                 "deltaSum(n)"});
  const auto sandbox = std::make_shared<Sandbox>();
  Target target;
  std::vector<std::string> queries;
  for (const std::string_view call : calls) {
    const std::string state = std::string(call).insert(call.find('('), "State");
    const std::string rows = "FROM (SELECT toUInt32(number) AS n, toString(n % 4) AS s FROM numbers(9))";
    const std::string type = sandbox->prepare(fmt::format("SELECT toTypeName({}) {} FORMAT RawBLOB", state, rows));
    target.seeds.push_back(static_cast<char>(queries.size()) +
                           sandbox->prepare(fmt::format("SELECT toString({}) {} FORMAT RawBLOB", state, rows)));
    queries.push_back(fmt::format(
        "SELECT CAST({{data:String}} AS {}) AS a, finalizeAggregation(a), finalizeAggregation(a + a)", type));
  }
  target.run = [=](std::string_view input) {
    if (input.size() > 1) sandbox->feed(queries[static_cast<uint8_t>(input[0]) % queries.size()], input.substr(1));
  };
  return target;
}

}  // namespace stoa::fuzz
