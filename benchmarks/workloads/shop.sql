-- A shop's warehouse: money in decimals, joins to dimensions, and windows.

-- table: orders 10000000
CREATE TABLE orders (
    order_id UInt64, customer_id UInt64, product_id UInt32, status LowCardinality(String), quantity UInt8,
    total Decimal(12, 2), coupon Nullable(String), created_at DateTime, version UInt64
) ENGINE = MergeTree PARTITION BY toYYYYMM(created_at) ORDER BY order_id

-- rows: orders
WITH (x, salt) -> cityHash64(x, salt, {seed}) AS h, (x, salt) -> h(x, salt) / 18446744073709551616 AS u
SELECT
    number * 3 + h(number, 1) % 3 AS order_id,
    toUInt64(pow(u(number, 2), 2) * intDiv({rows}, 10)) * 7919 + 100000 AS customer_id,
    toUInt32(pow(50000, u(number, 3))) AS product_id,
    ['paid', 'shipped', 'new', 'refunded', 'cancelled'][toUInt8(pow(6, pow(u(number, 4), 2)))] AS status,
    toUInt8(pow(9, pow(u(number, 5), 3))) AS quantity,
    CAST(toDecimal64(quantity * (199 + h(product_id, 6) % 200 * 100), 2) / 100 AS Decimal(12, 2)) AS total,
    if(h(number, 7) % 12 = 0, concat('SAVE', toString(h(number, 8) % 400)), NULL) AS coupon,
    toDateTime(1767225600 + intDiv(number * 31536000, {rows}), 'UTC') AS created_at,
    toUInt64(1) AS version
FROM numbers({rows})

-- table: customers 1000000
CREATE TABLE customers (customer_id UInt64, name String, country String, plan String, joined Date) ENGINE = MergeTree ORDER BY customer_id

-- rows: customers
WITH (x, salt) -> cityHash64(x, salt, {seed}) AS h
SELECT
    number * 7919 + 100000 AS customer_id,
    concat('Customer ', hex(h(number, 1))) AS name,
    concat('country-', toString(toUInt8(pow(120, h(number, 2) / 18446744073709551616)))) AS country,
    ['free', 'free', 'free', 'pro', 'team'][1 + h(number, 3) % 5] AS plan,
    toDate('2020-01-01') + h(number, 4) % 2190 AS joined
FROM numbers({rows})

-- table: products 50000 fixed
CREATE TABLE products (product_id UInt32, title String, category String, brand String) ENGINE = MergeTree ORDER BY product_id

-- rows: products
SELECT
    toUInt32(number) AS product_id,
    concat('Product ', hex(cityHash64(number, {seed}))) AS title,
    concat('category-', toString(cityHash64(number, 1, {seed}) % 30)) AS category,
    concat('brand-', toString(cityHash64(number, 2, {seed}) % 900)) AS brand
FROM numbers({rows})

-- query: daily-revenue
SELECT toDate(created_at) AS d, sum(total) FROM orders WHERE created_at >= '2026-01-1{run} 00:00:00' GROUP BY d ORDER BY d
-- query: coupons
SELECT coupon, count() AS c, sum(total) FROM orders WHERE coupon IS NOT NULL AND quantity > {run} % 2 GROUP BY coupon ORDER BY c DESC, coupon LIMIT 10
-- query: join-small
SELECT p.category, sum(o.total) AS r FROM orders AS o JOIN products AS p ON o.product_id = p.product_id GROUP BY p.category ORDER BY r DESC
-- query: join-names
SELECT p.title, count() AS c FROM orders AS o JOIN products AS p ON o.product_id = p.product_id GROUP BY p.title ORDER BY c DESC, p.title LIMIT 10
-- query: join-big-on-right
SELECT c.country, count() AS n FROM customers AS c JOIN orders AS o ON o.customer_id = c.customer_id GROUP BY c.country ORDER BY n DESC, c.country LIMIT 20
-- query: star
SELECT c.country, p.brand, sum(o.total) AS r FROM orders AS o JOIN customers AS c ON o.customer_id = c.customer_id JOIN products AS p ON o.product_id = p.product_id WHERE c.plan = 'team' AND p.category = 'category-{run}' GROUP BY c.country, p.brand ORDER BY r DESC, c.country, p.brand LIMIT 20
-- query: semi-join
SELECT count(), sum(total) FROM orders WHERE customer_id IN (SELECT customer_id FROM customers WHERE country = 'country-1{run}')
-- query: anti-join
SELECT plan, count() FROM customers WHERE customer_id NOT IN (SELECT customer_id FROM orders WHERE created_at >= '2026-10-1{run} 00:00:00') GROUP BY plan ORDER BY plan
-- query: repeat-buyers
SELECT n, count() FROM (SELECT customer_id, count() AS n FROM orders GROUP BY customer_id) AS t GROUP BY n ORDER BY n LIMIT 20
-- query: first-orders
SELECT count(), sum(total) FROM (SELECT total, row_number() OVER (PARTITION BY customer_id ORDER BY order_id) AS k FROM orders) AS t WHERE k <= {run} + 1
-- query: report
SELECT status, count(), sum(total) FROM orders GROUP BY status ORDER BY status
