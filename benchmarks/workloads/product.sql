-- Product analytics: properties as JSON and arrays, funnels and windows; then tables of awkward shapes.

-- peers: clickhouse

-- table: events 5000000
CREATE TABLE events (
    team UInt16, at DateTime, event LowCardinality(String), person UInt64, session String,
    properties JSON, flags Array(String), items Array(UInt32), revenue Nullable(Decimal(10, 2))
) ENGINE = MergeTree ORDER BY (team, toDate(at), event, person)

-- rows: events
WITH
    (x, salt) -> cityHash64(x, salt, {seed}) AS h,
    (x, salt) -> h(x, salt) / 18446744073709551616 AS u,
    (x, salt, top) -> toUInt64(pow(top, u(x, salt))) AS zipf,
    intDiv(number, 8) AS visit
SELECT
    toUInt16(zipf(person, 1, 40)) AS team,
    toDateTime(1782864000 + intDiv(visit * 8 * 2592000, {rows}) + number % 8 * 40, 'UTC') AS at,
    ['view', 'click', 'search', 'add', 'checkout', 'pay', 'share'][zipf(number, 2, 8)] AS event,
    h(h(visit, 3) % intDiv({rows}, 25), 4) AS person,
    toString(reinterpretAsUUID(sipHash128(visit, {seed}))) AS session,
    CAST(concat('{"page":"/p/', toString(zipf(number, 5, 50000)), '","device":{"os":"', ['iOS', 'Android', 'Windows', 'macOS', 'Linux'][zipf(person, 6, 6)],
        '","width":', toString(320 + 16 * zipf(person, 7, 120)), '},"scroll":', toString(h(number, 8) % 100),
        if(h(visit, 9) % 5 = 0, concat(',"campaign":"c', toString(zipf(visit, 10, 300)), '"'), ''), '}') AS JSON) AS properties,
    arrayMap(i -> concat('flag-', toString(zipf(person + i, 11, 60))), range(h(person, 12) % 6)) AS flags,
    arrayMap(i -> toUInt32(zipf(number * 8 + i, 13, 100000)), range(h(number, 14) % 5)) AS items,
    if(event = 'pay', toDecimal64(zipf(number, 15, 50000), 2) / 100, NULL) AS revenue
FROM numbers({rows})

-- table: wide 1000000
CREATE TABLE wide (
    id UInt64,
    n1 UInt32, n2 UInt32, n3 UInt32, n4 UInt32, n5 UInt32, n6 UInt32, n7 UInt32, n8 UInt32, n9 UInt32, n10 UInt32, n11 UInt32,
    n12 UInt32, n13 UInt32, n14 UInt32, n15 UInt32, n16 UInt32, n17 UInt32, n18 UInt32, n19 UInt32, n20 UInt32, n21 UInt32, n22 UInt32,
    n23 UInt32, n24 UInt32, n25 UInt32, n26 UInt32, n27 UInt32, n28 UInt32, n29 UInt32, n30 UInt32, n31 UInt32, n32 UInt32, n33 UInt32,
    f1 Float64, f2 Float64, f3 Float64, f4 Float64, f5 Float64, f6 Float64, f7 Float64, f8 Float64, f9 Float64, f10 Float64, f11 Float64,
    f12 Float64, f13 Float64, f14 Float64, f15 Float64, f16 Float64, f17 Float64, f18 Float64, f19 Float64, f20 Float64, f21 Float64, f22 Float64,
    f23 Float64, f24 Float64, f25 Float64, f26 Float64, f27 Float64, f28 Float64, f29 Float64, f30 Float64, f31 Float64, f32 Float64, f33 Float64,
    s1 String, s2 String, s3 String, s4 String, s5 String, s6 String, s7 String, s8 String, s9 String, s10 String, s11 String,
    s12 String, s13 String, s14 String, s15 String, s16 String, s17 String, s18 String, s19 String, s20 String, s21 String, s22 String,
    s23 String, s24 String, s25 String, s26 String, s27 String, s28 String, s29 String, s30 String, s31 String, s32 String, s33 String
) ENGINE = MergeTree ORDER BY id

-- rows: wide
SELECT * FROM (
    WITH (salt) -> toUInt32(pow(salt * salt * 40, cityHash64(number, salt, {seed}) / 18446744073709551616)) AS n,
        (salt) -> n(salt + 40) / 100 AS f, (salt) -> concat('value ', toString(n(salt + 0.5))) AS s
    SELECT number AS id,
        n(1) AS n1, n(2) AS n2, n(3) AS n3, n(4) AS n4, n(5) AS n5, n(6) AS n6, n(7) AS n7, n(8) AS n8, n(9) AS n9, n(10) AS n10, n(11) AS n11,
        n(12) AS n12, n(13) AS n13, n(14) AS n14, n(15) AS n15, n(16) AS n16, n(17) AS n17, n(18) AS n18, n(19) AS n19, n(20) AS n20, n(21) AS n21, n(22) AS n22,
        n(23) AS n23, n(24) AS n24, n(25) AS n25, n(26) AS n26, n(27) AS n27, n(28) AS n28, n(29) AS n29, n(30) AS n30, n(31) AS n31, n(32) AS n32, n(33) AS n33,
        f(1) AS f1, f(2) AS f2, f(3) AS f3, f(4) AS f4, f(5) AS f5, f(6) AS f6, f(7) AS f7, f(8) AS f8, f(9) AS f9, f(10) AS f10, f(11) AS f11,
        f(12) AS f12, f(13) AS f13, f(14) AS f14, f(15) AS f15, f(16) AS f16, f(17) AS f17, f(18) AS f18, f(19) AS f19, f(20) AS f20, f(21) AS f21, f(22) AS f22,
        f(23) AS f23, f(24) AS f24, f(25) AS f25, f(26) AS f26, f(27) AS f27, f(28) AS f28, f(29) AS f29, f(30) AS f30, f(31) AS f31, f(32) AS f32, f(33) AS f33,
        s(1) AS s1, s(2) AS s2, s(3) AS s3, s(4) AS s4, s(5) AS s5, s(6) AS s6, s(7) AS s7, s(8) AS s8, s(9) AS s9, s(10) AS s10, s(11) AS s11,
        s(12) AS s12, s(13) AS s13, s(14) AS s14, s(15) AS s15, s(16) AS s16, s(17) AS s17, s(18) AS s18, s(19) AS s19, s(20) AS s20, s(21) AS s21, s(22) AS s22,
        s(23) AS s23, s(24) AS s24, s(25) AS s25, s(26) AS s26, s(27) AS s27, s(28) AS s28, s(29) AS s29, s(30) AS s30, s(31) AS s31, s(32) AS s32, s(33) AS s33
    FROM numbers({rows}))

-- table: teams 40 fixed
CREATE TABLE teams (team UInt16, name String, plan String) ENGINE = MergeTree ORDER BY team

-- rows: teams
SELECT toUInt16(number) AS team, concat('Team ', toString(number)) AS name, ['free', 'pro'][1 + number % 2] AS plan FROM numbers({rows})

-- setup: rows that no merge has touched, a part for each of 720 hours, and a table that feeds two views
DROP TABLE IF EXISTS fresh SYNC;
CREATE TABLE fresh ENGINE = MergeTree ORDER BY (team, at) EMPTY AS SELECT team, at, event, person, session FROM events;
SYSTEM STOP MERGES fresh;
INSERT INTO fresh SELECT team, at, event, person, session FROM events WHERE person % 6 = 0;
INSERT INTO fresh SELECT team, at, event, person, session FROM events WHERE person % 6 = 1;
INSERT INTO fresh SELECT team, at, event, person, session FROM events WHERE person % 6 = 2;
INSERT INTO fresh SELECT team, at, event, person, session FROM events WHERE person % 6 = 3;
INSERT INTO fresh SELECT team, at, event, person, session FROM events WHERE person % 6 = 4;
INSERT INTO fresh SELECT team, at, event, person, session FROM events WHERE person % 6 = 5;
DROP TABLE IF EXISTS hourly SYNC;
CREATE TABLE hourly AS fresh ENGINE = MergeTree PARTITION BY toStartOfHour(at) ORDER BY (team, at);
INSERT INTO hourly SELECT * FROM fresh WHERE team > 8 SETTINGS max_partitions_per_insert_block = 1000;
OPTIMIZE TABLE hourly FINAL;
CREATE OR REPLACE TABLE feed AS fresh;
DROP TABLE IF EXISTS daily SYNC;
CREATE MATERIALIZED VIEW daily ENGINE = AggregatingMergeTree ORDER BY (team, day, event) AS
    SELECT team, toDate(at) AS day, event, countState() AS events, uniqState(person) AS people FROM feed GROUP BY team, day, event;
DROP TABLE IF EXISTS last_seen SYNC;
CREATE MATERIALIZED VIEW last_seen ENGINE = ReplacingMergeTree(at) ORDER BY person AS SELECT person, at, session FROM feed

-- query: json-path
SELECT properties.device.os::String AS os, count(), avg(properties.scroll::Int64) FROM events WHERE team > {run} GROUP BY os ORDER BY os
-- query: json-filter
SELECT properties.page::String AS page, count() AS c FROM events WHERE properties.campaign::String = 'c1{run}' GROUP BY page ORDER BY c DESC, page LIMIT 10
-- query: has-flag
SELECT event, count() FROM events WHERE has(flags, 'flag-1{run}') GROUP BY event ORDER BY event
-- query: array-join
SELECT item, count() AS c FROM events ARRAY JOIN items AS item GROUP BY item ORDER BY c DESC, item LIMIT 10
-- query: array-lambda
SELECT sum(length(arrayFilter(x -> x % 7 = {run}, items))), max(arraySum(items)) FROM events
-- query: funnel
SELECT steps, count() FROM (SELECT person, windowFunnel(60{run})(at, event = 'view', event = 'add', event = 'pay') AS steps FROM events GROUP BY person) GROUP BY steps ORDER BY steps
-- query: retention
SELECT sum(r[1]), sum(r[2]), sum(r[3]) FROM (SELECT retention(toDate(at) = '2026-07-01', toDate(at) = '2026-07-1{run}', toDate(at) = '2026-07-20') AS r FROM events GROUP BY person)
-- query: sessions
SELECT round(avg(seconds), 6), max(steps) FROM (SELECT session, max(at) - min(at) AS seconds, count() AS steps FROM events GROUP BY session)
-- query: paths
SELECT path, count() AS c FROM (SELECT arraySlice(arrayMap(x -> x.2, arraySort(groupArray((at, event)))), 1, 3) AS path FROM events WHERE team <= 2 GROUP BY session) GROUP BY path ORDER BY c DESC, path LIMIT 10
-- query: gaps
SELECT sum(gap > 360{run}) FROM (SELECT at - lagInFrame(at) OVER (PARTITION BY person ORDER BY at) AS gap FROM events)
-- query: latest-each
SELECT count(), sum(toUInt32(at)) FROM (SELECT person, at FROM events ORDER BY at DESC LIMIT 1 BY person)
-- query: distinct-pairs
SELECT count() FROM (SELECT DISTINCT person, event FROM events)
-- query: weekly-actives
SELECT toMonday(at) AS week, event, uniqExact(person), sum(revenue) FROM events GROUP BY week, event WITH ROLLUP ORDER BY week, event
-- query: converted
SELECT count() FROM (SELECT DISTINCT session FROM events WHERE event = 'pay') AS p JOIN (SELECT session, count() AS n FROM events WHERE event = 'search' GROUP BY session) AS s USING (session) WHERE n > {run} % 2
-- query: wide-row
SELECT * FROM wide WHERE id BETWEEN 12{run}000 AND 12{run}020 ORDER BY id
-- query: wide-top
SELECT * FROM wide WHERE n3 > {run} ORDER BY f20 DESC, id LIMIT 20
-- query: wide-sums
SELECT COLUMNS('^n') APPLY sum, COLUMNS('^f') APPLY max FROM wide WHERE s1 != 'value {run}'
-- query: tiny-table
SELECT plan, count(), max(name) FROM teams WHERE team > {run} GROUP BY plan ORDER BY plan
-- query: unmerged
SELECT event, count(), uniqExact(person) FROM fresh WHERE team > {run} GROUP BY event ORDER BY event
-- query: unmerged-strings
SELECT session, count() AS c FROM fresh WHERE team > {run} GROUP BY session ORDER BY c, session LIMIT 10
-- query: many-parts
SELECT team, event, count() AS c FROM hourly WHERE person % 9 > {run} GROUP BY team, event ORDER BY c DESC, team, event LIMIT 10
-- query: insert-through-views
INSERT INTO feed SELECT * FROM fresh WHERE person % 5 = {run};
SELECT countMerge(events) FROM daily
-- query: merge
CREATE OR REPLACE TABLE merged AS fresh;
ALTER TABLE merged ATTACH PARTITION tuple() FROM fresh;
OPTIMIZE TABLE merged FINAL;
SELECT count() FROM merged
-- query: cold-scan cold
SELECT event, count(), max(person) FROM events WHERE toHour(at) > {run} GROUP BY event ORDER BY event
-- query: cold-lookup cold
SELECT * FROM wide WHERE id = 77{run}777
