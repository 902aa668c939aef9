// The layer table: what its rows expand to, and how the other parts reach it.

const layers = data("layers");
const layerCell = (name, row) => layers.grid.columns.find((column) => column.name === name)?.cells[row];

/** For tooltips. */
function layerSummary(row) {
  const times = [["p50", layerCell("p50_ns", row)], ["total", layerCell("total_ns", row)], ["share", layerCell("share", row)]];
  const figures = times.filter(([, value]) => value).map((pair) => pair.join(" "));
  return [layerCell("kernel", row), ...figures].filter(Boolean).join(" · ");
}

function factList(title, pairs) {
  const known = pairs.filter(([, value]) => value);
  const items = known.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]);
  return known.length ? html("div", {}, html("h3", {}, title), html("dl", {}, items)) : null;
}

function operationList(ops) {
  const titles = ["operation", "type", "input shapes", "output shapes", "flops", "iops"];
  const used = [...titles.keys()].filter((at) => ops.some((op) => op[at]));
  const kind = (at, text) => ({ class: at > 3 ? "number" : text?.length > 28 ? "long" : null });
  const line = (tag, texts) => html("tr", {}, used.map((at) => html(tag, kind(at, texts[at]), texts[at])));
  return html("div", {}, html("h3", {}, "Operations in this layer"), html("table", {}, line("th", titles), ops.map((op) => line("td", op))));
}

function layerDetail(row) {
  const of = (facts) => Object.entries(facts).map(([name, cells]) => [name, cells[row]]);
  const [inputs, outputs] = layers.tensors[row];
  const link = (part, linked) => (linked.has(row) ? html("button", { onclick: () => announce(part, row) }, `Show in the ${part}`) : null);
  return [
    html("div", { class: "columns" },
      factList("Run", of(layers.times)),
      factList("Cost of one inference", of(layers.costs)),
      factList("Shapes", [["inputs", inputs], ["outputs", outputs]])),
    layers.ops[row].length ? operationList(layers.ops[row]) : null,
    html("div", { class: "tools" }, link("timeline", onTimeline), link("graphs", inGraphs)),
  ];
}

// The rows that those parts can show. They add their own.
const onTimeline = new Set(), inGraphs = new Set();

if (layers) {
  const table = new Table($("#layers"), layers.grid, {
    detail: layerDetail,
    keywords: (row) => layers.ops[row].flatMap((op) => op.slice(0, 2)).join("\n"),
    decorate: (element, column, row) =>
      column === "type" && element.textContent && element.prepend(html("i", { class: "swatch", style: `background: ${layers.colours[row]}` })),
  });
  listen("select", (row) => {
    table.selected = row;
    table.draw();
  });
  listen("table", (row) => {
    table.search.value = "";
    table.open.add(row);
    announce("select", row);
    $("#layers .selected").scrollIntoView({ block: "center" });
  });
}
