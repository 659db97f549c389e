// The editor, and what follows from running its text.

import { showChart } from './chart.js';
import { byId, counted, failure, html, tabs } from './dom.js';
import { showGranules } from './granules.js';
import { asCsv, showGrid } from './grid.js';
import { showLive } from './live.js';
import { showSchema } from './schema.js';
import { execute, kill, logIn, randomId } from './server.js';

const editor = byId('sql');
const session = { session_id: randomId(), session_timeout: 3600 };
const nothing = { sql: '', names: [], types: [], rows: [] };

let result = nothing;
let view = '';
let runningId = null;

/** A session takes one statement at a time. */
let sessionIsFree = Promise.resolve();
function inSession(sql, parameters) {
  const answer = sessionIsFree.then(() => execute(sql, { ...session, ...parameters }));
  sessionIsFree = answer.catch(() => {});
  return answer;
}

async function showResult() {
  const panel = byId(view);
  if (view === 'grid') showGrid(panel, result);
  if (view === 'chart') showChart(panel, result);
  if (view !== 'granules') return;
  try {
    const isQuery = /^(\s|--.*\n)*(\(|SELECT\b|WITH\b)/i.test(result.sql) && result.names.length > 0;
    const plan = isQuery ? (await inSession(`EXPLAIN indexes = 1 ${result.sql}`)).rows : [];
    showGranules(panel, plan.flat());
  } catch (error) {
    panel.replaceChildren(failure(error));
  }
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function followProgress(id) {
  const sql = 'SELECT read_rows, total_rows_approx, elapsed FROM system.processes WHERE query_id = {id:String}';
  for (await pause(200); runningId === id; await pause(200)) {
    const { rows: [row] } = await execute(sql, { param_id: id }).catch(() => nothing);
    if (!row || runningId !== id) continue;
    const [read, total, seconds] = row.map(Number);
    byId('status').textContent = `${counted(read)} rows read in ${seconds.toFixed(1)} s`;
    if (total > 0) byId('progress').value = read / total;
  }
}

function setRunning(id) {
  runningId = id;
  byId('run').disabled = id !== null;
  byId('cancel').disabled = byId('progress').hidden = id === null;
  byId('progress').removeAttribute('value');
  byId('download').disabled = id !== null || result.names.length === 0;
}

function describe({ names, rows, isCut }) {
  if (names.length === 0) return isCut ? 'Cut short' : 'Done';
  return `${isCut ? 'The first ' : ''}${counted(rows.length)} ${rows.length === 1 ? 'row' : 'rows'}`;
}

async function run() {
  const sql = editor.value.slice(editor.selectionStart, editor.selectionEnd) || editor.value;
  if (runningId !== null || !sql.trim()) return;
  const start = performance.now();
  setRunning(randomId());
  byId('error').hidden = true;
  byId('status').textContent = '';
  followProgress(runningId);
  try {
    result = { sql, ...(await inSession(sql, { query_id: runningId })) };
    byId('status').textContent = `${describe(result)} in ${((performance.now() - start) / 1000).toFixed(3)} s`;
    if (result.names.length === 0) showSchema(byId('schema'), insert);
  } catch (error) {
    result = nothing;
    byId('status').textContent = '';
    Object.assign(byId('error'), { textContent: error.message, hidden: false });
  }
  setRunning(null);
  byId('grid').scrollTo(0, 0);
  showResult();
}

function insert(text) {
  editor.setRangeText(text, editor.selectionStart, editor.selectionEnd, 'end');
  editor.focus();
}

function download() {
  const url = URL.createObjectURL(new Blob([asCsv(result)], { type: 'text/csv' }));
  html('a', { href: url, download: 'result.csv' }).click();
  URL.revokeObjectURL(url);
}

async function keepLive() {
  for (; ; await pause(1000)) {
    if (!byId('live').hidden && !document.hidden) await showLive(byId('live'));
  }
}

// The text is kept for this tab only, as it may hold secrets.
editor.value = sessionStorage.getItem('sql') ?? '';
addEventListener('pagehide', () => sessionStorage.setItem('sql', editor.value));
editor.addEventListener('keydown', (event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && run());
byId('login').addEventListener('submit', (event) => {
  event.preventDefault();
  logIn(byId('user').value, byId('password').value);
  showSchema(byId('schema'), insert);
});
byId('run').addEventListener('click', run);
byId('cancel').addEventListener('click', () => kill(runningId));
byId('download').addEventListener('click', download);
addEventListener('resize', () => view === 'chart' && showResult());
tabs(byId('pages'), (page) => page === 'live' && showLive(byId('live')));
tabs(byId('views'), (shown) => {
  view = shown;
  showResult();
});
showSchema(byId('schema'), insert);
keepLive();
