-- Real data: three million flights in the United States in 2001, from the Bureau of Transportation Statistics, as the
-- vega-datasets package has them.

-- table: flights 3000000
CREATE TABLE flights (departure DateTime, delay Int32, distance UInt32, origin String, destination String)
ENGINE = MergeTree ORDER BY (origin, departure)

-- rows: flights
SELECT toDateTime(assumeNotNull(date), 'UTC') AS departure, toInt32(assumeNotNull(f.delay)) AS delay, toUInt32(assumeNotNull(f.distance)) AS distance,
    assumeNotNull(f.origin) AS origin, assumeNotNull(f.destination) AS destination
FROM file('{npm vega-datasets 3.3.1}/data/flights-3m.parquet') AS f LIMIT {rows}

-- query: late-by-hour
SELECT toHour(departure) AS h, countIf(delay > 1{run}) / count() FROM flights GROUP BY h ORDER BY h
-- query: routes
SELECT origin, destination, count() AS c, avg(delay) FROM flights GROUP BY origin, destination ORDER BY c DESC, origin, destination LIMIT 20
-- query: worst-days
SELECT toDate(departure) AS d, quantileExact(0.9)(delay) AS p FROM flights GROUP BY d ORDER BY p DESC, d LIMIT 10
-- query: hubs
SELECT origin, count(DISTINCT destination) AS n, sum(distance) FROM flights WHERE distance > {run} GROUP BY origin ORDER BY n DESC, origin LIMIT 10
-- query: distance-bands
SELECT round(distance / 25{run}) AS band, corr(delay, distance) > 0, stddevPop(delay) FROM flights GROUP BY band HAVING count() > 10000 ORDER BY band
-- query: route-names
SELECT concat(origin, '-', destination) AS route, max(delay) AS m FROM flights GROUP BY route ORDER BY m DESC, route LIMIT 10
-- query: above-average
SELECT count() FROM flights AS f JOIN (SELECT origin, destination, avg(delay) AS usual FROM flights GROUP BY origin, destination) AS r ON f.origin = r.origin AND f.destination = r.destination WHERE f.delay > r.usual + 3{run}
-- query: ranks
SELECT sum(delay) FROM (SELECT delay, rank() OVER (PARTITION BY destination ORDER BY delay DESC) AS k FROM flights) AS t WHERE k <= 1{run}
-- query: one-airport
SELECT destination, count() AS c FROM flights WHERE origin = 'ORD' AND departure >= '2001-03-1{run} 00:00:00' GROUP BY destination ORDER BY c DESC, destination LIMIT 5
