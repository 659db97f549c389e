// The tree of databases, tables and columns.

import { counted, failure, html } from './dom.js';
import { escaped, execute, quotedName } from './server.js';

/** The branches that stay open when the tree is drawn again. */
const opened = new Set([JSON.stringify(['default'])]);

/** `load` gives the children, when the branch is opened. */
function branch(path, summary, load) {
  const key = JSON.stringify(path);
  const head = html('summary', {}, ...summary);
  const node = html('details', opened.has(key) ? { open: '' } : {}, head);
  node.addEventListener('toggle', async () => {
    if (!node.open) return opened.delete(key);
    opened.add(key);
    node.replaceChildren(head, ...(await load().catch((error) => [failure(error)])));
  });
  return node;
}

const remark = (text) => html('span', { class: 'faint' }, text);

/** A click on a name calls `insert` with it as SQL. */
export async function showSchema(panel, insert) {
  const name = (text, sql) => html('button', { onclick: () => insert(sql), title: 'Put into the query' }, text);
  const columnsOf = async (database, table) => {
    const { rows } = await execute(
      'SELECT name, type FROM system.columns WHERE database = {database:String} AND table = {table:String} ORDER BY position',
      { param_database: escaped(database), param_table: escaped(table) },
    );
    return rows.map(([column, type]) => html('div', {}, name(column, quotedName(column)), remark(type)));
  };
  const tablesOf = async (database) => {
    const { rows } = await execute(
      'SELECT name, engine, total_rows FROM system.tables WHERE database = {database:String} ORDER BY name',
      { param_database: escaped(database) },
    );
    return rows.map(([table, engine, count]) => {
      const summary = [name(table, `${quotedName(database)}.${quotedName(table)}`), remark(count === null ? engine : `${counted(count)} rows`)];
      return branch([database, table], summary, () => columnsOf(database, table));
    });
  };
  try {
    const { rows } = await execute("SELECT name FROM system.databases WHERE name != 'INFORMATION_SCHEMA' ORDER BY name");
    panel.replaceChildren(...rows.map(([database]) => branch([database], [database], () => tablesOf(database))));
  } catch (error) {
    panel.replaceChildren(failure(error));
  }
}
