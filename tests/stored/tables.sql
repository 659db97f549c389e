-- What `python3 -m tools.stored_folder` puts into a data folder: every type, engine, encoding and kind of record.

CREATE TABLE numbers (
    n UInt32, constant UInt8, packed UInt16, outliers UInt64, multiples Int32, short_runs Int8, long_runs Int64,
    few UInt64, scaled Float64, bits Float32, wide Int128, unsigned UInt128, money Decimal(9, 2), large Decimal(38, 9),
    small Int16, flag Bool, day Date, old Date32, at DateTime('Europe/Berlin'), exact DateTime64(6, 'UTC'),
    level Enum8('low' = -1, 'high' = 1), code Enum16('a' = 1000, 'b' = 2000), id UUID, v4 IPv4, v6 IPv6,
    maybe Nullable(Float64), never Nullable(UInt8),
    INDEX bounds packed * 2 TYPE minmax, INDEX members small TYPE set(8), INDEX bloom few TYPE bloom_filter,
    PROJECTION totals (SELECT level, count(), uniq(packed) GROUP BY level), PROJECTION other (SELECT n, small ORDER BY small)
) PARTITION BY toYYYYMM(day) ORDER BY (flag, intHash32(intDiv(n, 1024))) SAMPLE BY intHash32(intDiv(n, 1024))
  SETTINGS index_granularity = 1024, non_replicated_deduplication_window = 5;

INSERT INTO numbers SELECT number AS n, 7, intHash32(n) % 100, if(n % 500 = 0, 1e15, n % 3), intHash32(n) % 9 * 1000,
    intDiv(n, 8) % 100, toInt64(intHash64(intDiv(n, 700))), intHash64(intHash32(n) % 5), intHash32(n) % 999 / 100, sqrt(n % 50),
    toInt128(n) - 9, n * toUInt128(1e20), n / 4, n * 1000, intDiv(n, 1024), n >= 2500, 20000 + intDiv(n, 4500) * 31, -n,
    1700000000 + n, 1700000000 + n / 8, if(n % 3 = 0, 'low', 'high'), 'b', toUUID('01234567-89ab-cdef-0123-456789abcdef'),
    n, toIPv6(toIPv4(toUInt32(n))), multiIf(n % 7 = 0, NULL, n % 7 = 1, nan, n), NULL
FROM numbers(5000) SETTINGS insert_deduplication_token = 'first';

CREATE TABLE texts (
    n UInt32, word LowCardinality(String), lower_hex String, upper_hex String, symbols String, line String,
    dense String CODEC(ZSTD), long Nullable(String), fixed FixedString(3),
    INDEX tokens line TYPE tokenbf_v1(256, 2, 0), INDEX grams word TYPE ngrambf_v1(3, 256, 2, 0),
    INDEX words dense TYPE text(tokenizer = 'splitByNonAlpha')
) ORDER BY n SETTINGS index_granularity = 2048;

INSERT INTO texts SELECT number AS n, ['alpha', 'beta', 'gamma'][intDiv(n, 2048) % 3 + 1],
    lower(hex(intHash32(n % 300))), hex(toUInt16(n + 4096)),
    concat(toString(intHash32(n % 2000) % 10000), arrayStringConcat(arrayMap(
        i -> ['/catalog', '/search', '/basket', '/help', '/account'][intHash32(n % 2000 * 31 + i) % 5 + 1], range(14)))),
    concat(repeat('the same long start of a line ', 9), 'request', toString(n)), concat('entry', toString(n), ' is dense'),
    if(n % 9 = 0, NULL, repeat('x', 300 + n % 4)), 'ab'
FROM numbers(5000);

CREATE TABLE nested (
    n UInt8, list Array(Array(Nullable(Int8))), pair Tuple(a UInt8, b String), pairs Map(String, Float64),
    items Nested(k UInt8, v String), document JSON(max_dynamic_paths = 2, id UInt32), anything Dynamic,
    either Variant(String, UInt64), twice UInt16 MATERIALIZED n * 2, alias UInt16 ALIAS n + 1
) ORDER BY n;

INSERT INTO nested VALUES
    (1, [[1, NULL], []], (1, 'a'), {'x': 0.5}, [1], ['v'], '{"id": 1, "a": 1, "b": "x", "c": [1, 2]}', 1.5, 'text'),
    (2, [], (2, ''), {}, [], [], '{"id": 2, "a": 2, "b": 3, "d": {"e": true}}', ['a'], 7),
    (3, [[3]], (3, 'c'), {'y': 1, 'z': 2}, [2, 3], ['w', ''], '{}', NULL, NULL);

CREATE TABLE latest (k UInt8, version UInt8, gone UInt8) ENGINE = ReplacingMergeTree(version, gone) ORDER BY k;
CREATE TABLE signs (k UInt8, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY k;
CREATE TABLE versions (k UInt8, sign Int8, version UInt8) ENGINE = VersionedCollapsingMergeTree(sign, version) ORDER BY k;
CREATE TABLE sums (k UInt8, total UInt64) ENGINE = SummingMergeTree ORDER BY k;
CREATE TABLE memory (k UInt8) ENGINE = Memory;
CREATE TABLE log (k UInt8) ENGINE = Log;
CREATE TABLE expiring (k String, at Date, note String TTL at + 1) PARTITION BY k ORDER BY at TTL at + INTERVAL 1 YEAR;
CREATE TABLE source (k UInt8, v UInt32) ENGINE = Null;
CREATE MATERIALIZED VIEW to_sums TO sums AS SELECT k, sum(v) AS total FROM source GROUP BY k;
CREATE MATERIALIZED VIEW states ENGINE = AggregatingMergeTree ORDER BY k AS
SELECT k, uniqState(v) AS users, quantileState(0.5)(v) AS middle, argMaxState(toString(v), v) AS last,
    topKState(2)(v) AS top, sumMapState([k], [v]) AS map, maxSimpleState(v) AS most FROM source GROUP BY k;
CREATE MATERIALIZED VIEW refreshed REFRESH AFTER 100 YEAR ORDER BY k EMPTY AS SELECT k FROM log;
CREATE VIEW plain AS SELECT k + 1 AS k FROM log;
CREATE DICTIONARY lookup (k UInt64, total UInt64) PRIMARY KEY k SOURCE(CLICKHOUSE(TABLE sums)) LAYOUT(HASHED) LIFETIME(0);

CREATE ROLE reader SETTINGS max_threads = 1;
GRANT SELECT(k) ON log TO reader;
CREATE ROW POLICY small ON log USING k < 2 TO reader;
CREATE USER ann IDENTIFIED BY 'secret' DEFAULT ROLE reader;

INSERT INTO source VALUES (1, 10), (1, 20), (1, 20), (2, 5);
OPTIMIZE TABLE numbers FINAL;
OPTIMIZE TABLE texts FINAL;
OPTIMIZE TABLE states FINAL;
BACKUP ALL TO File('full');

-- checkpoint: here the tool fills the commit log until it is replaced.

SYSTEM STOP MERGES;
INSERT INTO texts SELECT * FROM texts WHERE n < 100;
INSERT INTO latest VALUES (1, 2, 0), (2, 1, 0), (3, 1, 0);
INSERT INTO latest VALUES (1, 1, 0), (2, 2, 1);
INSERT INTO signs VALUES (1, 1), (2, 1);
INSERT INTO signs VALUES (1, -1);
INSERT INTO versions VALUES (1, -1, 1), (1, 1, 2);
INSERT INTO versions VALUES (1, 1, 1);
INSERT INTO memory VALUES (1);
INSERT INTO log VALUES (1), (2);
INSERT INTO expiring VALUES ('a', '2140-01-01', 'kept'), ('b', '2140-01-01', 'detached'), ('c', '2140-01-01', 'dropped');
ALTER TABLE expiring DETACH PARTITION 'b';
ALTER TABLE expiring DETACH PARTITION 'c';
ALTER TABLE expiring DROP DETACHED PARTITION 'c';
INSERT INTO source VALUES (1, 30), (1, 20);
DELETE FROM texts WHERE n % 1000 = 1;
UPDATE texts SET word = 'delta' WHERE n = 2;
ALTER TABLE nested ADD COLUMN added String DEFAULT toString(n), RENAME COLUMN pair TO couple;
BACKUP ALL TO File('later') SETTINGS base_backup = File('full');
