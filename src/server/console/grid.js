// The rows of a result. Only those in view are in the page.

import { html } from './dom.js';
import { isNumber, textOf } from './server.js';

const rowHeight = 26;
const longestShown = 2000;

function columnWidths({ names, rows }) {
  const sample = [...rows.slice(0, 100), ...rows.slice(-100)];
  const longest = names.map((name, i) => Math.max(name.length, ...sample.map((row) => textOf(row[i]).length)));
  return [String(rows.length).length, ...longest].map((length) => `calc(${Math.min(length, 60)}ch + 24px)`);
}

function cell(value, alignsRight) {
  if (value === null) return html('div', { class: alignsRight ? 'faint number' : 'faint' }, 'NULL');
  const text = textOf(value).slice(0, longestShown);
  return html('div', { class: alignsRight ? 'number' : '', title: text }, text.replaceAll('\n', '↵'));
}

export function showGrid(panel, result) {
  panel.onscroll = null;
  if (result.names.length === 0) return panel.replaceChildren(html('pre', {}, result.text ?? ''));

  const { names, types, rows } = result;
  const numbers = types.map(isNumber);
  const head = names.map((name, i) => html('div', { class: numbers[i] ? 'number' : '', title: types[i] }, name));
  const body = html('div');
  body.style.height = `${rows.length * rowHeight}px`;
  panel.style.setProperty('--columns', columnWidths(result).join(' '));
  panel.replaceChildren(html('div', { class: 'row head' }, html('div'), ...head), body);

  panel.onscroll = () => {
    const first = Math.max(0, Math.floor(panel.scrollTop / rowHeight) - 10);
    const shown = rows.slice(first, first + Math.ceil(screen.height / rowHeight) + 20).map((row, i) => {
      const number = html('div', { class: 'faint number' }, String(first + i + 1));
      return html('div', { class: 'row' }, number, ...row.map((value, column) => cell(value, numbers[column])));
    });
    body.style.paddingTop = `${first * rowHeight}px`;
    body.replaceChildren(...shown);
  };
  panel.onscroll();
}

/** Text that a spreadsheet would take for a formula gets an apostrophe before it. */
export function asCsv({ names, types, rows }) {
  const field = (value, isPlain) => {
    if (value === null) return '';
    const text = textOf(value);
    if (isPlain && Number.isFinite(Number(text))) return text;
    return `"${/^\s*[=+\-@]|^[\t\r]/.test(text) ? "'" : ''}${text.replaceAll('"', '""')}"`;
  };
  const numbers = types.map(isNumber);
  const lines = rows.map((row) => row.map((value, i) => field(value, numbers[i])).join(','));
  return '\ufeff' + [names.map((name) => field(name, false)).join(','), ...lines, ''].join('\r\n');
}
