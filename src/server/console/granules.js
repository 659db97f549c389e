// How many granules of each table a query reads, and which index skips the others, from EXPLAIN.

import { counted, html, legend, note } from './dom.js';

const mostCells = 600;

/** For each scan: its table, its steps with the granules before and after each, and the reasons for unused keys. */
function scansOf(plan) {
  const scans = [];
  let index = '';
  for (const line of plan.map((text) => text.trim())) {
    const [, table] = line.match(/^ReadFromMergeTree \((.*)\)$/) ?? [];
    const [, after, before] = line.match(/^Granules: (\d+)\/(\d+)$/) ?? [];
    if (table) scans.push({ table, steps: [], unused: [] });
    else if (after) scans.at(-1).steps.push({ index, before: Number(before), after: Number(after) });
    else if (line.startsWith('Unused: ')) scans.at(-1).unused.push(`${index}: ${line.slice('Unused: '.length)}`);
    else if (line.startsWith('Name: ')) index = line.slice('Name: '.length);
    else if (/^\w+$/.test(line)) index = line;
  }
  return scans.filter((scan) => scan.steps.length > 0);
}

function draw({ table, steps, unused }) {
  const total = steps[0].before;
  const read = steps.at(-1).after;
  const perCell = Math.max(1, Math.ceil(total / mostCells));
  const skipping = steps.filter((step) => step.after < step.before);
  const shares = [
    { colour: 'c0', label: 'read', count: read },
    ...skipping.map(({ index, before, after }, i) => ({ colour: `skip${i % 3}`, label: `skipped by ${index}`, count: before - after })),
  ];
  const cells = shares.flatMap(({ colour, count }) =>
    Array.from({ length: Math.ceil(count / perCell) }, () => html('i', { class: colour })),
  );
  const key = legend(shares.map(({ colour, label, count }) => [colour, `${counted(count)} ${label}`]));
  if (perCell > 1) key.append(`A square is ${counted(perCell)} granules`);
  const title = html('h2', {}, `${table}: ${counted(read)} of ${counted(total)} granules`);
  return [title, html('div', { class: 'cells' }, ...cells), key, ...unused.map(note)];
}

/** `plan` has the lines of EXPLAIN indexes = 1. */
export function showGranules(panel, plan) {
  const drawn = scansOf(plan).flatMap(draw);
  panel.replaceChildren(...(drawn.length > 0 ? drawn : [note('Run a SELECT that reads a MergeTree table.')]));
}
