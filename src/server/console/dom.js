// All that the server sends reaches the page through `children` here, and so as text.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export const byId = (id) => document.getElementById(id);
export const note = (text) => html('p', { class: 'faint' }, text);
export const failure = (error) => html('p', { class: 'alarm' }, error.message);
export const counted = (number) => Number(number).toLocaleString('en-US');

/** `entries` are pairs of a colour's class and a label. */
export const legend = (entries) =>
  html('p', { class: 'legend' }, ...entries.map(([colour, label]) => html('span', {}, html('i', { class: colour }), label)));

/** Shows the panel of the chosen tab, and tells `onShow` its id. */
export function tabs(list, onShow) {
  const choose = (chosen) => {
    for (const tab of list.children) {
      tab.setAttribute('aria-selected', tab === chosen);
      byId(tab.getAttribute('aria-controls')).hidden = tab !== chosen;
    }
    onShow(chosen.getAttribute('aria-controls'));
  };
  for (const tab of list.children) tab.addEventListener('click', () => choose(tab));
  choose(list.firstElementChild);
}
