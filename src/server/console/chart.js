// Each number column of a result against its first column: lines over times and numbers, and else bars.

import { legend, note, svg } from './dom.js';
import { isNumber, textOf } from './server.js';

const mostSeries = 6;
const mostBars = 60;
const mostPoints = 20_000;
const margin = { left: 64, right: 24, top: 10, bottom: 28 };
const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 6 });

const numberOf = (value) => (value === null ? NaN : Number(value));
const timeOf = (text) => Date.parse(text?.length > 10 ? text.replace(' ', 'T') + 'Z' : text);

/** Round values from at most `low` to at least `high`. */
function ticks(low, high) {
  const rough = (high - low || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(2, Math.ceil(high / step) - first + 1) }, (_, i) => (first + i) * step);
}

const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);

function drawLines(rows, series, placeOf, { width, height, y }) {
  const sorted = rows.filter((row) => Number.isFinite(placeOf(row[0]))).sort((a, b) => placeOf(a[0]) - placeOf(b[0]));
  if (sorted.length === 0) return [];
  const x = scale(placeOf(sorted[0][0]), placeOf(sorted.at(-1)[0]), margin.left, width - margin.right);
  const lines = series.map((column, i) => {
    const known = sorted.filter((row) => Number.isFinite(numberOf(row[column])));
    return svg('polyline', { class: `c${i}`, points: known.map((row) => [x(placeOf(row[0])), y(row[column])]).join(' ') });
  });
  const label = (row, anchor) =>
    svg('text', { x: x(placeOf(row[0])), y: height - 8, 'text-anchor': anchor }, textOf(row[0]));
  return [...lines, label(sorted[0], 'start'), label(sorted[sorted.length >> 1], 'middle'), label(sorted.at(-1), 'end')];
}

function drawBars(rows, series, { width, height, y }) {
  const slot = (width - margin.left - margin.right) / rows.length;
  const thickness = (slot * 0.8) / series.length;
  return rows.flatMap((row, place) => {
    const left = margin.left + slot * (place + 0.1);
    const bars = series.flatMap((column, i) => {
      const value = numberOf(row[column]);
      if (!Number.isFinite(value)) return [];
      const box = { x: left + i * thickness, y: y(Math.max(value, 0)), width: thickness, height: Math.abs(y(value) - y(0)) };
      return svg('rect', { class: `c${i}`, ...box }, svg('title', {}, `${textOf(row[0])}: ${row[column]}`));
    });
    const name = textOf(row[0]).slice(0, Math.floor(slot / 7));
    return [...bars, svg('text', { x: left + slot * 0.4, y: height - 8, 'text-anchor': 'middle' }, name)];
  });
}

export function showChart(panel, { names, types, rows: all }) {
  const series = names.map((_, i) => i).filter((i) => i > 0 && isNumber(types[i])).slice(0, mostSeries);
  if (series.length === 0 || all.length === 0) {
    return panel.replaceChildren(note('A chart needs rows, with a column of numbers after the first column.'));
  }
  const isTime = /^((Nullable|LowCardinality)\()*Date/.test(types[0]);
  const hasLines = all.length > 1 && (isTime || isNumber(types[0]));
  const rows = all.slice(0, hasLines ? mostPoints : mostBars);
  const key = legend(series.map((column, i) => [`c${i}`, names[column]]));
  if (rows.length < all.length) key.append(`The first ${rows.length} rows`);
  const picture = svg('svg', { role: 'img', 'aria-label': `A chart by ${names[0]}` });
  panel.replaceChildren(key, picture);

  const values = rows.flatMap((row) => series.map((column) => numberOf(row[column]))).filter(Number.isFinite);
  const levels = ticks(values.reduce((a, b) => Math.min(a, b), 0), values.reduce((a, b) => Math.max(a, b), 0));
  const { width, height } = picture.getBoundingClientRect();
  const frame = { width, height, y: scale(levels[0], levels.at(-1), height - margin.bottom, margin.top) };
  for (const level of levels) {
    const y = frame.y(level);
    picture.append(
      svg('line', { x1: margin.left, x2: width - margin.right, y1: y, y2: y }),
      svg('text', { x: margin.left - 8, y: y + 4, 'text-anchor': 'end' }, compact.format(level)),
    );
  }
  picture.append(...(hasLines ? drawLines(rows, series, isTime ? timeOf : numberOf, frame) : drawBars(rows, series, frame)));
}
