// The flame graph, with callers on top.

const FRAME = 20;
const MODULE_COLOURS = ["#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#d55e00", "#f0e442", "#0072b2", "#aaaaaa"];

function showFlame(box, { frames }) {
  const total = frames[0][4], modules = [...new Set(frames.map(([, module]) => module).filter(Boolean))];

  function draw([, , , from, length]) {
    const overlap = ([, , , start, width]) => Math.min(start + width, from + length) - Math.max(start, from);
    const shown = frames.filter((frame) => overlap(frame) > length / 1000);
    box.style.height = `${FRAME * (1 + Math.max(...shown.map(([, , depth]) => depth)))}px`;
    box.replaceChildren(...shown.map((frame) => {
      const [name, module, depth, start, width] = frame, share = overlap(frame) / length;
      const colour = MODULE_COLOURS[modules.indexOf(module)] ?? MODULE_COLOURS.at(-1);
      return html("span", {
        style: `top: ${depth * FRAME}px; left: ${(100 * Math.max(start - from, 0)) / length}%; width: ${100 * share}%; --module: ${colour}`,
        onclick: () => draw(frame),
        onpointermove: (event) => tooltip(event, [name, module, `${duration(width)}, ${percent(width / total)}`]),
      }, share > 0.025 ? name : "");
    }));
  }

  box.onpointerleave = (event) => tooltip(event);
  draw(frames[0]);
  // Under an interpreter, the first dozens of callers are the same for nearly every sample.
  box.parentElement.scrollTop = FRAME * (frames.filter(([, , , , width]) => width > 0.9 * total).length - 8);
}

if ($("#flame")) showFlame($("#flame > div"), data("flame"));
