// Records a visit and prints the count, as any client of ClickHouse's HTTP interface would.
const { CLICKHOUSE_URL, CLICKHOUSE_USER, CLICKHOUSE_PASSWORD } = process.env;

async function run(sql) {
  const response = await fetch(CLICKHOUSE_URL, {
    method: "POST",
    headers: { Authorization: `Basic ${Buffer.from(`${CLICKHOUSE_USER}:${CLICKHOUSE_PASSWORD}`).toString("base64")}` },
    body: sql,
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text.trim();
}

await run("INSERT INTO app.visits (page) VALUES ('/')");
console.log(`Visits so far: ${await run("SELECT count() FROM app.visits")}`);
