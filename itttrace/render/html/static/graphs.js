// The original and the runtime graph, side by side. Python has laid them out; this draws them and keeps them in step.

const MARGIN = 14;

class Pane {
  constructor(element, graph, hottest, pick) {
    element.hidden = !graph;
    if (!graph) return;
    Object.assign(this, { graph, view: $(".view", element), strip: $(".strip", element) });
    const [width, height] = graph.size, fed = new Set(graph.far.map(([, target]) => target));
    // The square root keeps the many lesser layers apart beside a dominant one.
    const heat = graph.nodes.map(([, , , , share]) => Math.sqrt(share / hottest) || 0);
    this.nodes = graph.nodes.map((_, at) => this.node(at, heat[at], fed.has(at), pick));
    const curves = graph.routes.map(([, , x, y, ...rest]) => `M${x} ${y}C${rest.join(" ")}`);
    this.far = svg("path", { class: "far" });
    const viewBox = `${-MARGIN} ${-MARGIN} ${width + 2 * MARGIN} ${height + 2 * MARGIN}`;
    this.drawing = svg("svg", { viewBox }, curves.map((d) => svg("path", { d })), this.far, this.nodes);
    this.view.replaceChildren(this.drawing);
    $("h3 span", element).textContent = `${graph.nodes.length.toLocaleString("en")} nodes`;

    const marks = heat.map((hot, at) => (hot ? html("i", { style: `top: ${(100 * graph.centres[at][1]) / height}%; opacity: ${hot}` }) : null));
    this.thumb = html("b");
    this.strip.replaceChildren(html("span", { style: "height: 100%" }, marks), this.thumb);
    this.strip.onpointerdown = this.strip.onpointermove = (event) =>
      event.buttons && this.centre(null, (event.offsetY / this.strip.clientHeight) * height);
    this.view.onscroll = () => this.moved();
  }

  node(at, heat, fedFromFar, pick) {
    const [name, type, fate, row, share] = this.graph.nodes[at], [x, y] = this.graph.centres[at], [width, height] = this.graph.box;
    const figure = share !== null && fate !== "fused" ? percent(share) : "";
    const where = fate && row !== null ? `${fate} in ${layerCell("layer", row)}` : fate;
    return svg("g", {
      class: fate === "removed" ? "node removed" : "node",
      transform: `translate(${x - width / 2} ${y - height / 2})`,
      style: `--share: ${(100 * heat).toFixed()}%`,
      onclick: () => pick(this, at),
      ondblclick: () => row !== null && announce("table", row),
      onpointermove: (event) => tooltip(event, [name, type, where, row === null ? "" : layerSummary(row)]),
      onpointerleave: (event) => tooltip(event),
    },
    svg("rect", { width, height, rx: 5 }),
    svg("text", { x: 6, y: 15, class: "type" }, head(type, 19 - figure.length)),
    svg("text", { x: width - 5, y: 15, "text-anchor": "end", "font-size": 10 }, figure),
    svg("text", { x: 6, y: 29, "font-size": 10 }, tail(name, 23)),
    fedFromFar ? svg("circle", { cx: 14, cy: 0, r: 3 }) : null);
  }

  /** Call once both panes are on the page, since each one's width depends on the other. */
  fit() {
    this.resize(clamp((this.view.clientWidth - 16) / (this.graph.size[0] + 2 * MARGIN), 0.8, 1));
  }

  resize(scale) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.view, before = this.scale ?? scale;
    this.scale = clamp(scale, 0.05, 2);
    const [width, height] = this.graph.size.map((length) => (length + 2 * MARGIN) * this.scale);
    fill(this.drawing, { width, height }, []);
    this.centre((scrollLeft + clientWidth / 2) / before - MARGIN, (scrollTop + clientHeight / 2) / before - MARGIN);
  }

  centre(x, y) {
    if (x !== null) this.view.scrollLeft = (x + MARGIN) * this.scale - this.view.clientWidth / 2;
    this.view.scrollTop = (y + MARGIN) * this.scale - this.view.clientHeight / 2;
    this.moved();
  }

  moved() {
    const { scrollTop, scrollHeight, clientHeight } = this.view;
    this.thumb.style = `top: ${(100 * scrollTop) / scrollHeight}%; height: ${(100 * clientHeight) / scrollHeight}%`;
  }

  /** Marks the nodes that pass the test, draws their far edges, and may scroll to the one that does the work. */
  mark(test, scroll) {
    const { nodes, centres, far } = this.graph, chosen = nodes.map(test);
    this.nodes.forEach((node, at) => node.classList.toggle("selected", chosen[at]));
    const lines = far.filter(([a, b]) => chosen[a] || chosen[b]).map(([a, b]) => `M${centres[a]}L${centres[b]}`);
    this.far.setAttribute("d", lines.join(""));
    const chief = nodes.findIndex(([, , fate], at) => chosen[at] && fate !== "fused");
    if (scroll && chosen.includes(true)) this.centre(...centres[chief < 0 ? chosen.indexOf(true) : chief]);
  }
}

function showGraphs(section, { models }) {
  const menu = $("select", section), button = $(".row", section);
  const nodesOf = (model) => [model.original, model.runtime].flatMap((graph) => graph?.nodes ?? []);
  const rows = models.map((model) => new Set(nodesOf(model).map(([, , , row]) => row).filter((row) => row !== null)));
  let panes = [], clicked = null;

  function pick(pane, at) {
    const row = pane.graph.nodes[at][3];
    clicked = pane;
    if (row !== null) announce("select", row);
    else for (const one of panes) one.mark((_, node) => one === pane && node === at);
    button.hidden = row === null;
    clicked = null;
  }

  function mark(row) {
    for (const pane of panes) pane.mark((node) => node[3] === row, pane !== clicked);
    Object.assign(button, { hidden: false, onclick: () => announce("table", row) });
  }

  function open(number) {
    const model = models[number], hottest = Math.max(...nodesOf(model).map(([, , , , share]) => share));
    menu.selectedIndex = number;
    panes = ["original", "runtime"].map((kind) => new Pane($(`.${kind}`, section), model[kind], hottest, pick)).filter((pane) => pane.graph);
    for (const pane of panes) {
      pane.fit();
      pane.centre(...pane.graph.centres[0]);
    }
    $(".hottest", section).textContent = percent(hottest);
    $(".count", section).hidden = !hottest;
    button.hidden = true;
    if (rows[number].size) mark(Math.min(...rows[number]));
  }

  menu.append(...models.map(({ model }) => html("option", {}, model)));
  menu.hidden = models.length === 1;
  menu.onchange = () => open(menu.selectedIndex);
  $(".in", section).onclick = () => panes.forEach((pane) => pane.resize(pane.scale * 1.5));
  $(".out", section).onclick = () => panes.forEach((pane) => pane.resize(pane.scale / 1.5));
  for (const own of rows) for (const row of own) inGraphs.add(row);
  listen("select", (row) => {
    const number = rows.findIndex((own) => own.has(row));
    if (number >= 0 && number !== menu.selectedIndex) open(number);
    if (number >= 0) mark(row);
  });
  listen("graphs", (row) => {
    announce("select", row);
    section.scrollIntoView();
  });
  open(0);
}

if ($("#graphs")) showGraphs($("#graphs"), data("graphs"));
