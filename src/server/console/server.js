// Statements over the HTTP interface.

/** Every value comes as text, so JavaScript rounds no number. */
const format = 'JSONCompactStringsEachRowWithNamesAndTypes';
const nullText = 'ᴺᵁᴸᴸ';

/** More would make the grid taller than browsers allow. */
export const mostRows = 500_000;

export const randomId = () => crypto.getRandomValues(new Uint32Array(3)).join('-');
export const isNumber = (type) => /^((Nullable|LowCardinality)\()*(U?Int\d|Float|Decimal)/.test(type);
export const textOf = (value) => value ?? 'NULL';
export const quotedName = (name) => (/^[A-Za-z_]\w*$/.test(name) ? name : '`' + name.replace(/[`\\]/g, '\\$&') + '`');

let headers = {};

/** Later statements are this user's. The password is kept in the page's memory only. */
export function logIn(user, password) {
  const bytes = new TextEncoder().encode(`${user || 'default'}:${password}`);
  headers = { Authorization: `Basic ${btoa(String.fromCharCode(...bytes))}` };
}

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  try {
    for (let piece; !(piece = await reader.read()).done; ) {
      const lines = piece.value.split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop();
      yield* lines;
    }
    if (rest) yield rest;
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** Gives { names, types, rows, isCut }, or `text` in place of rows if the statement has its own FORMAT. */
export async function execute(sql, parameters = {}) {
  const response = await fetch('/?' + new URLSearchParams({ default_format: format, ...parameters }), { method: 'POST', headers, body: sql });
  if (!response.ok) throw new Error(await response.text());

  const lines = [];
  let isCut = false;
  try {
    for await (const line of linesOf(response)) {
      isCut = lines.length === mostRows + 2;
      if (isCut) break;
      lines.push(line);
    }
  } catch (error) {
    // An error after the first bytes is a trailer, in which the message follows the response's tag.
    const tag = lines.indexOf(response.headers.get('X-ClickHouse-Exception-Tag') + '\r');
    throw tag < 0 ? error : new Error(lines.slice(tag + 1, -2).join('\n'));
  }
  if ((response.headers.get('X-ClickHouse-Format') ?? format) !== format) {
    return { names: [], types: [], rows: [], text: lines.join('\n'), isCut };
  }
  const [names = [], types = [], ...rows] = lines.map((line) => JSON.parse(line).map((text) => (text === nullText ? null : text)));
  return { names, types, rows, isCut };
}

export const kill = (id) => execute('KILL QUERY WHERE query_id = {id:String}', { param_id: escaped(id) });

/** As the value of a parameter. */
export const escaped = (text) => text.replace(/[\\\t\n]/g, (c) => ({ '\\': '\\\\', '\t': '\\t', '\n': '\\n' })[c]);
