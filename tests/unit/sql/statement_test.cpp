#include "sql/support.h"

namespace stoa::sql {
namespace {

TEST(Statement, CanonicalTextPrintsAsItself) {
  for (const std::string_view text : {
           "WITH 1 AS x, c (n) AS (SELECT 1) SELECT DISTINCT t.* EXCEPT (a) APPLY (f) FROM c AS t FINAL SAMPLE 1 / 2",
           "SELECT 1 FROM a ANY LEFT JOIN b USING (k) LEFT ARRAY JOIN r AS e, numbers(3) PREWHERE p WHERE w",
           "SELECT a GROUP BY a WITH ROLLUP WITH TOTALS HAVING h WINDOW w AS (PARTITION BY a) QUALIFY q",
           "SELECT a ORDER BY a DESC NULLS FIRST WITH FILL TO 9 INTERPOLATE (b AS 1) LIMIT 1 BY a LIMIT 2, 3 WITH TIES",
           "SELECT a GROUP BY ALL ORDER BY ALL DESC SETTINGS a = 1 FORMAT CSV SETTINGS b = 'x'",
           "CREATE OR REPLACE TABLE d.t ON CLUSTER c AS u ENGINE = Memory",
           "CREATE TABLE t ENGINE = MergeTree ORDER BY tuple() TTL d TO DISK 'x', e WHERE a EMPTY AS SELECT 1",
           "CREATE DATABASE IF NOT EXISTS d ENGINE = Atomic COMMENT 'c'",
           "INSERT INTO t (a, b) SETTINGS x = 1 SELECT 1, 2",
           "DROP TABLE IF EXISTS a, d.b",
           "EXCHANGE TABLES a AND b",
           "SHOW TABLES FROM d NOT LIKE 'a%' LIMIT 1",
           "OPTIMIZE TABLE t PARTITION ID '1' FINAL",
           "CHECK TABLE t PART 'a'",
           "BACKUP TABLE t AS u PARTITIONS 1, 2, ALL EXCEPT DATABASE d TO File('f') SETTINGS base_backup = File('e'), "
           "id = 'x'",
           "SYSTEM STOP MERGES d.t",
           "DETACH VIEW IF EXISTS d.v",
           ("CREATE DICTIONARY d (`k` UInt64, `p` UInt64 DEFAULT 1 HIERARCHICAL) PRIMARY KEY k "
            "SOURCE(CLICKHOUSE(TABLE 't' DB d)) LIFETIME(MIN 0 MAX 5) LAYOUT(HASHED())"),
           "ALTER TABLE t DROP PARTITION (1, 'a'), DROP PART 'p'",
           "EXPLAIN indexes = 1 SELECT 1 FORMAT TSV",
       }) {
    const Statement statement = parse_statement(text);
    EXPECT_EQ(to_sql(statement), text);
    EXPECT_EQ(to_sql(parse_statement(to_sql(statement, Layout::multi_line))), text);
  }
}

TEST(Statement, OtherSpellingsMeanTheSame) {
  for (const auto& [text, canonical] : Cases{
           {"select top 3 a b, from t;;", "SELECT a AS b FROM t LIMIT 3"},
           {"FROM t SELECT DISTINCT ON (a) b", "SELECT b FROM t LIMIT 1 BY a"},
           {"SELECT 1 OFFSET 1 ROW FETCH FIRST 2 ROWS ONLY", "SELECT 1 LIMIT 1, 2"},
           {"SELECT 1 UNION ALL SELECT 2 INTERSECT SELECT 3", "SELECT 1 UNION ALL (SELECT 2 INTERSECT SELECT 3)"},
           {"SELECT ((SELECT 1) EXCEPT (SELECT 2))", "SELECT (SELECT 1 EXCEPT SELECT 2)"},
           {"SELECT a > ALL (SELECT 1)", "SELECT a > (SELECT max(*) FROM (SELECT 1))"},
           {"CREATE TABLE t (index int NULL PRIMARY KEY)", "CREATE TABLE t (`index` Nullable(int)) PRIMARY KEY index"},
           {"WITH 1 AS x INSERT INTO t SELECT x", "INSERT INTO t WITH 1 AS x SELECT x"},
           {"SELECT DISTINCT format, from FROM t ORDER BY from DESC",
            "SELECT DISTINCT format, `from` FROM t ORDER BY `from` DESC"},
           {"desc t", "DESCRIBE TABLE t"},
       }) {
    EXPECT_EQ(to_sql(parse_statement(text)), canonical);
  }
}

TEST(Statement, CreateTableIsLaidOutAsShowCreate) {
  const Statement statement = parse_statement(
      "create table d.t (a UInt8 default 1+2*3 codec(Delta(1), ZSTD(1)) comment 'x', e Tuple(a UInt8, b "
      "Array(String)), "
      "index i a type minmax granularity 1) order by (a, e) settings index_granularity=10 engine=MergeTree()");
  EXPECT_EQ(to_sql(statement, Layout::multi_line), R"(CREATE TABLE d.t
(
    `a` UInt8 DEFAULT 1 + (2 * 3) COMMENT 'x' CODEC(Delta(1), ZSTD(1)),
    `e` Tuple(
        a UInt8,
        b Array(String)),
    INDEX i a TYPE minmax GRANULARITY 1
)
ENGINE = MergeTree
ORDER BY (a, e)
SETTINGS index_granularity = 10)");
}

TEST(Statement, InsertStopsWhereItsDataBegins) {
  for (const auto& [text, data] : Cases{
           {"INSERT INTO t VALUES(1, 'open", "(1, 'open"},
           {"INSERT INTO t (a) SETTINGS x = 1 FORMAT CSV \r\n\n /*", "\n /*"},
           {"INSERT INTO t SELECT * FROM input('a UInt8') FORMAT TSV\n\t'", "\t'"},
       }) {
    EXPECT_EQ(text.substr(parse_statement(text).as<Insert>()->data_offset), data);
  }
}

TEST(Statement, ScriptIsReadOneStatementAtATime) {
  const std::string_view script = "SELECT ';'; ; USE d; -- done";
  const auto first = parse_next_statement(script, 0).value();
  const auto second = parse_next_statement(script, first.end).value();
  EXPECT_EQ(second.value.as<Use>()->database, "d");
  EXPECT_FALSE(parse_next_statement(script, second.end));
}

TEST(Statement, StructureIsAListOfColumns) {
  const auto columns = parse_columns("a UInt8, `b c` DateTime64( 3,'UTC' )");
  ASSERT_EQ(columns.size(), 2);
  EXPECT_EQ(columns[1].name, "b c");
  EXPECT_EQ(columns[1].type, "DateTime64(3, 'UTC')");
}

}  // namespace
}  // namespace stoa::sql
