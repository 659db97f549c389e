-- Log search: long lines that are nearly all different, attributes in maps, and columns that are often NULL.

-- peers: clickhouse

-- table: logs 4000000
CREATE TABLE logs (
    ts DateTime64(9), service LowCardinality(String), level LowCardinality(String), host String, request_id UUID,
    body String, attributes Map(LowCardinality(String), String), payload String,
    user_id Nullable(UInt64), duration Nullable(Float64), error Nullable(String)
) ENGINE = MergeTree PARTITION BY toDate(ts) ORDER BY (service, ts)

-- rows: logs
WITH
    (x, salt) -> cityHash64(x, salt, {seed}) AS h,
    (x, salt) -> h(x, salt) / 18446744073709551616 AS u,
    (x, salt, top) -> toUInt64(pow(top, u(x, salt))) AS zipf,
    zipf(number, 1, 7) AS kind,
    zipf(number, 2, 30) AS s,
    zipf(number, 3, 500000) AS person,
    toString(toIPv4(toUInt32(h(person, 4)))) AS ip,
    ['GET', 'GET', 'GET', 'POST', 'PUT', 'DELETE'][1 + h(number, 5) % 6] AS method,
    concat('/api/v2/', ['orders', 'users', 'carts', 'invoices', 'search'][zipf(number, 6, 6)], '/', toString(h(number, 7) % 9000000)) AS path,
    toString([200, 201, 304, 404, 500, 503][toUInt64(pow(7, pow(u(number, 8), 3)))]) AS status,
    round(exp(6 * u(number, 9)), 3) AS ms
SELECT
    fromUnixTimestamp64Nano(toInt64(1782864000000000000 + number * intDiv(172800000000000, {rows}) + h(number, 10) % 1000000), 'UTC') AS ts,
    concat('service-', toString(s)) AS service,
    multiIf(kind = 6, 'ERROR', kind = 5, 'WARN', kind = 4, 'DEBUG', 'INFO') AS level,
    concat('node-', toString(s), '-', toString(h(number, 11) % 12), '.eu-west.internal') AS host,
    reinterpretAsUUID(sipHash128(number, {seed})) AS request_id,
    multiIf(
        kind = 1, concat(ip, ' - user', toString(person), ' "', method, ' ', path, ' HTTP/1.1" ', status, ' ', toString(h(number, 12) % 90000),
            ' "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/', toString(140 - zipf(person, 13, 30)), '.0 Safari/537.36" rt=', toString(ms)),
        kind = 2, concat('query finished: SELECT id, state, total FROM orders WHERE customer_id = ', toString(person), ' AND created_at > now() - interval ',
            toString(h(number, 14) % 90), ' day ORDER BY id LIMIT 50, rows=', toString(h(number, 15) % 51), ' took=', toString(ms), 'ms'),
        kind = 3, concat('published message ', lower(hex(h(number, 16))), ' to topic billing.events partition ', toString(h(number, 17) % 24), ' offset ', toString(number)),
        kind = 4, concat('cache ', if(h(number, 18) % 4 = 0, 'miss', 'hit'), ' key=session:', lower(hex(h(number, 19))), ' ttl=', toString(h(number, 20) % 3600), 's'),
        kind = 5, concat('slow upstream ', ip, ':8443 for ', path, ', retrying in ', toString(h(number, 21) % 2000), 'ms (attempt ', toString(zipf(number, 22, 6)), ' of 5)'),
        concat('request ', path, ' failed: ', ['connection reset by peer', 'Timeout waiting for lock', 'out of memory', 'deadlock detected'][zipf(number, 23, 5)],
            repeat(concat('\n  at shop.handlers.Checkout.run(Checkout.java:', toString(h(number, 24) % 900), ')'), 2 + h(number, 25) % 6))) AS body,
    mapFilter((k, v) -> v != '', map('http.method', method, 'http.status', status, 'region', ['eu-1', 'eu-2', 'us-1', 'ap-1'][zipf(number, 26, 5)],
        'version', concat('1.', toString(zipf(s, 27, 40))), 'tenant', if(kind < 4, concat('t', toString(zipf(person, 28, 5000))), ''))) AS attributes,
    concat('{"path":"', path, '","status":', status, ',"client":{"ip":"', ip, '","retries":', toString(zipf(number, 29, 4) - 1), '},"ms":', toString(ms), '}') AS payload,
    if(kind < 3, person, NULL) AS user_id,
    if(kind IN (1, 2, 5), ms, NULL) AS duration,
    if(kind = 6, concat('E', toString(zipf(number, 30, 300))), NULL) AS error
FROM numbers({rows})

-- query: word
SELECT count() FROM logs WHERE body LIKE '%offset 123{run}4%'
-- query: any-case
SELECT service, count() FROM logs WHERE body ILIKE '%timeout waiting%' AND ts > '2026-07-01 00:0{run}:00' GROUP BY service ORDER BY service
-- query: token
SELECT ts, body FROM logs WHERE hasToken(body, 'user77{run}') ORDER BY ts DESC LIMIT 100
-- query: regexp
SELECT extract(body, 'attempt (\\d) of') AS attempt, count() FROM logs WHERE match(body, 'retrying in 1{run}\\d+ms') GROUP BY attempt ORDER BY attempt
-- query: tail
SELECT ts, level, body, attributes FROM logs WHERE service = 'service-{run}1' OR level = 'ERROR' ORDER BY ts DESC LIMIT 200
-- query: volume
SELECT toStartOfInterval(ts, INTERVAL 1{run} MINUTE) AS t, level, count(), sum(length(body)) FROM logs GROUP BY t, level ORDER BY t, level
-- query: request
SELECT ts, body FROM logs WHERE request_id = '6a1f0c52-7f0e-4c1b-9d3a-00000000000{run}'
-- query: attribute
SELECT attributes['region'] AS region, count() FROM logs WHERE attributes['http.status'] = '50{run}' OR attributes['http.status'] = '404' GROUP BY region ORDER BY region
-- query: attribute-keys
SELECT arrayJoin(mapKeys(attributes)) AS k, count() FROM logs GROUP BY k ORDER BY k
-- query: json-text
SELECT JSONExtractInt(payload, 'status') AS status, max(JSONExtractFloat(payload, 'ms')) FROM logs WHERE JSONExtractInt(payload, 'client', 'retries') > {run} % 2 GROUP BY status ORDER BY status
-- query: nullable
SELECT host, count(user_id), avg(duration), max(duration), uniqExact(error) FROM logs GROUP BY host ORDER BY host
-- query: nullable-key
SELECT user_id, count() AS c, sum(ifNull(duration, 0)) FROM logs GROUP BY user_id ORDER BY c DESC, user_id LIMIT 20
-- query: percentiles approximate
SELECT level, quantile(0.5)(duration), quantile(0.9)(duration) FROM logs WHERE duration > 1.{run} GROUP BY level ORDER BY level
-- query: patterns
SELECT replaceRegexpAll(substring(body, 1, 60), '[0-9]+', 'N') AS pattern, count() AS c FROM logs WHERE level = 'ERROR' GROUP BY pattern ORDER BY c DESC, pattern LIMIT 10
-- query: distinct-lines
SELECT uniqExact(body) FROM logs WHERE level != 'INFO'
-- query: last-of-host
SELECT host, argMax(body, ts) FROM logs GROUP BY host ORDER BY host LIMIT 20
