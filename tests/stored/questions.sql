-- Each line is asked of a folder as it is made, and of every later version that opens it.
SELECT name, create_table_query FROM system.tables WHERE database = 'default' ORDER BY name
SELECT count(), sum(cityHash64(formatRow('TSV', *))) FROM numbers
SELECT count(), sum(cityHash64(formatRow('TSV', *))) FROM texts
SELECT count() FROM numbers WHERE packed * 2 < 9 AND small = 3 AND few = intHash64(1) AND day < '2024-11-01'
SELECT level, count(), uniq(packed) FROM numbers GROUP BY level ORDER BY level SETTINGS force_optimize_projection = 1
SELECT sum(n) FROM numbers WHERE small = 2
SELECT n FROM texts WHERE hasToken(line, 'request4321') AND word LIKE '%amm%' AND hasToken(dense, 'entry4321')
SELECT *, twice, alias, document.a, document.d.e, dynamicType(anything), variantType(either) FROM nested ORDER BY n
SELECT * FROM latest FINAL ORDER BY k
SELECT * FROM signs FINAL
SELECT * FROM versions FINAL
SELECT * FROM memory, plain ORDER BY ALL
INSERT INTO source VALUES (2, 6), (2, 6)
SELECT k, total, dictHas('lookup', k) FROM sums FINAL ORDER BY k
SELECT k, uniqMerge(users), quantileMerge(0.5)(middle), argMaxMerge(last), arraySort(topKMerge(2)(top)), sumMapMerge(map), max(most) FROM states GROUP BY k ORDER BY k
INSERT INTO numbers (day) SETTINGS insert_deduplication_token = 'first' VALUES (20000)
SELECT count() FROM numbers
ALTER TABLE expiring ATTACH PARTITION ALL
SELECT * FROM expiring ORDER BY k
SHOW ACCESS
RESTORE DATABASE default AS restored FROM File('later') SETTINGS id = 'restored'
SELECT count(), sum(cityHash64(formatRow('TSV', *))) FROM restored.texts
OPTIMIZE TABLE texts FINAL
SELECT count(), sum(cityHash64(formatRow('TSV', *))) FROM texts
CHECK ALL TABLES SETTINGS check_query_single_value_result = 1
