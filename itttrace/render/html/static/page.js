// What the other scripts share. They are joined into one module, in the order that report.html gives.
// Names reach the page only as text nodes or on a canvas, never as markup.

const $ = (selector, within = document) => within.querySelector(selector);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** What Python prepared for a part of the page, or null if the page has no such part. */
const data = (name) => JSON.parse($(`#${name}-data`)?.textContent ?? "null");

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child != null) element.append(child);
  return element;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// The parts know each other only through these events, each about a row of the layer table:
// "select" marks it, and "table", "graphs" and "timeline" bring it into view there.
const announce = (name, row) => document.dispatchEvent(new CustomEvent(`layer:${name}`, { detail: row }));
const listen = (name, act) => document.addEventListener(`layer:${name}`, (event) => act(event.detail));

function scaled(value, units, digits = 3) {
  const [unit, scale] = units.find(([, scale]) => Math.abs(value) >= scale * 0.9995) ?? units.at(-1);
  return `${(value / scale).toLocaleString("en", { maximumSignificantDigits: digits })} ${unit}`.trim();
}
const duration = (ns, digits) => scaled(ns, [["s", 1e9], ["ms", 1e6], ["µs", 1e3], ["ns", 1]], digits);
const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

/** The width of a text in Latin letters, of which a CJK character takes two. */
const cells = (text) => text.length + (text.match(/[\u2e80-\ud7ff]/g)?.length ?? 0);
const fitting = (text, width) => Math.max(Math.floor(((width - 1) * [...text].length) / cells(text)), 1);
const head = (text, width) => (cells(text) > width ? `${[...text].slice(0, fitting(text, width)).join("")}…` : text);

/** Layers differ at the end of their names or, if they come from PyTorch, just before the "/aten::add/Add". */
function tail(name, width) {
  const text = cells(name) > width ? name.replace(/(?<=.)\/[^/]*::.*/, "") : name;
  return cells(text) > width ? `…${[...text].slice(-fitting(text, width)).join("")}` : text;
}

/** The number of entries of a sorted array that are less than `value`. */
function bisect(sorted, value) {
  let low = 0, high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Shows lines beside the pointer; without any, hides them. */
function tooltip(event, lines) {
  const tip = $("#tooltip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.replaceChildren(...lines.filter(Boolean).map((line) => html("div", {}, line)));
  const below = event.clientY + 16 + tip.offsetHeight < innerHeight;
  tip.style.left = `${clamp(event.clientX + 14, 0, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${below ? event.clientY + 16 : event.clientY - tip.offsetHeight - 8}px`;
}

// A canvas keeps the colours that it was drawn in, so the page turns light before it is printed.
addEventListener("beforeprint", () => {
  document.documentElement.classList.add("printing");
  for (const details of document.querySelectorAll("details")) details.open = true;
});
addEventListener("afterprint", () => document.documentElement.classList.remove("printing"));
