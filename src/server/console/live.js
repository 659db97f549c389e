// What the server is doing, asked for once a second while the page is in view.

import { counted, failure, html, note } from './dom.js';
import { execute, isNumber, kill, randomId, textOf } from './server.js';

const ownPrefix = 'console-live-';
const ask = (sql) => execute(sql, { query_id: ownPrefix + randomId() });

const processes = `
  SELECT query_id AS id, round(elapsed, 1) AS seconds, read_rows AS "rows read", written_rows AS "rows written",
    formatReadableSize(memory_usage) AS memory, substringUTF8(query, 1, 300) AS statement
  FROM system.processes WHERE NOT startsWith(query_id, '${ownPrefix}') ORDER BY elapsed DESC LIMIT 100`;
const parts = `
  SELECT concat(database, '.', table) AS name, count() AS parts, sum(rows) AS "all rows",
    formatReadableSize(sum(bytes_on_disk)) AS size
  FROM system.parts WHERE active GROUP BY name ORDER BY sum(bytes_on_disk) DESC LIMIT 100`;
const merges = `
  SELECT concat(database, '.', table) AS name, num_parts AS parts, round(elapsed, 1) AS seconds,
    round(100 * progress) AS percent
  FROM system.merges ORDER BY elapsed DESC`;
const inserts = "SELECT sumIf(value, event = 'InsertQuery'), sumIf(value, event = 'InsertedRows') FROM system.events";

function table({ names, types, rows }, action) {
  if (rows.length === 0) return note('None');
  const cells = (tag, values) => values.map((value, i) => html(tag, isNumber(types[i]) ? { class: 'number' } : {}, value));
  const shown = (row) => row.map((value, i) => (isNumber(types[i]) ? counted(value) : textOf(value)));
  const body = rows.map((row) => html('tr', {}, ...(action ? [html('td', {}, action(row))] : []), ...cells('td', shown(row))));
  return html('table', {}, html('tr', {}, ...(action ? [html('th')] : []), ...cells('th', names)), ...body);
}

let before = null;

function insertRates([statements, rows]) {
  const now = { statements, rows, time: performance.now() };
  const rate = (key) => counted(Math.round(before ? (1000 * (now[key] - before[key])) / (now.time - before.time) : 0));
  const text = `${rate('statements')} inserts and ${rate('rows')} rows a second; ${counted(rows)} rows since the start`;
  before = now;
  return html('p', {}, text);
}

/** Each part stands alone, as the user may lack the grant for some. */
export async function showLive(panel) {
  const stop = ([id]) => html('button', { onclick: () => kill(id) }, 'Cancel');
  const part = async (title, sql, show) => [html('h2', {}, title), await ask(sql).then(show).catch(failure)];
  const shown = await Promise.all([
    part('Statements', processes, (running) => table(running, stop)),
    part('Inserts', inserts, ({ rows }) => insertRates(rows[0])),
    part('Parts', parts, table),
    part('Merges', merges, table),
  ]);
  panel.replaceChildren(...shown.flat());
}
