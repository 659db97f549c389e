// @clickhouse/client against the server at $STOA_URL. test_node_client.py runs this file.

const assert = require('node:assert/strict');
const { Readable } = require('node:stream');
const { test } = require('node:test');
const { createClient } = require('@clickhouse/client');

const values = {
  UInt8: 255,
  Int64: -9007199254740991,
  Float64: -0.1,
  Bool: true,
  'Decimal(9, 2)': -1.25,
  String: "naïve\t'\0🦉",
  'FixedString(3)': 'abc',
  Date: '2026-01-02',
  "DateTime('Asia/Tokyo')": '2026-01-02 03:04:05',
  'DateTime64(3)': '2026-01-02 03:04:05.678',
  UUID: '00112233-4455-6677-8899-aabbccddeeff',
  IPv6: '2001:db8::1',
  "Enum8('a' = 1, 'b' = -2)": 'b',
  'Nullable(Int32)': null,
  'LowCardinality(String)': 'low',
  'Array(Nullable(UInt16))': [1, null],
  'Tuple(n UInt8, s String)': { n: 1, s: 'x' },
  'Map(String, UInt32)': { k: 7 },
  JSON: { a: { b: 1 } },
};

function connect(context, options = {}) {
  const client = createClient({ url: process.env.STOA_URL, ...options });
  context.after(() => client.close());
  return client;
}

const rowsOf = async (client, query, options) => (await client.query({ query, format: 'JSONEachRow', ...options })).json();

test('the common types come back', async (context) => {
  const client = connect(context, { compression: { request: true, response: true } });
  assert.ok((await client.ping()).success);
  const columns = Object.keys(values).map((type, i) => `c${i} ${type}`);
  const row = Object.fromEntries(Object.values(values).map((value, i) => [`c${i}`, value]));
  await client.command({ query: `CREATE TABLE everything (${columns}) ENGINE = MergeTree ORDER BY c0` });
  await client.insert({ table: 'everything', values: [row], format: 'JSONEachRow' });
  await client.insert({ table: 'everything', values: [Object.values(values)] });
  assert.deepEqual(await rowsOf(client, 'SELECT * FROM everything'), [row, row]);
});

test('streams and parameters', async (context) => {
  const client = connect(context);
  await client.command({ query: 'CREATE TABLE many (x UInt32) ORDER BY x' });
  await client.insert({ table: 'many', values: Readable.from(Array.from({ length: 50000 }, (_, x) => [x])) });
  const query = 'SELECT count() AS n, {text:String} AS text FROM many WHERE x IN {some:Array(UInt32)}';
  const query_params = { text: "it's\n", some: [1, 49999, 50000] };
  assert.deepEqual(await rowsOf(client, query, { query_params }), [{ n: 2, text: "it's\n" }]);
});

test('an error has its code, and a late one fails the stream', async (context) => {
  const client = connect(context);
  await assert.rejects(rowsOf(client, 'SELECT * FROM missing'), { code: '60', type: 'UNKNOWN_TABLE' });
  const query = 'SELECT number, throwIf(number = 400000) FROM numbers(500000) SETTINGS max_threads = 1';
  const result = await client.query({ query, format: 'JSONEachRow' });
  await assert.rejects(result.stream().toArray());
});
