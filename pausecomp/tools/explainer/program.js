// A program's page: each line at each position, and below it the channels in every block.

const { rows, symbols, channels } = data;
const state = { layer: 0, selected: rows.findIndex((row) => row.first !== null) };
const view = { build, show, says };
let lines, stream, detail;

const whereRead = (row) => (row.layer === null ? "folded" : row.layer ? `block ${row.layer}` : "embedding");

function select(index) {
  state.selected = index === state.selected ? -1 : index;
  show(state.layer);
}

function drawLine(parent, row, index) {
  const line = html(parent, "tr", { tabindex: 0 });
  const definition = row.definition && ` := ${row.definition}`;
  html(line, "th", { title: row.name + definition }, html(null, "b", {}, row.name), shorten(definition, 80));
  html(line, "th", {}, whereRead(row));
  const most = largest(
    row.actual.map((text) => Math.abs(text) || 0),
    1,
  );
  row.actual.forEach((actual, column) => {
    const kind = row.boolean ? { T: "on" }[actual] : actual !== "." && "count";
    const mark = row.first === column ? "wrong first" : row.wrong[column] && "wrong";
    const cell = html(line, "td", {
      class: [kind, mark].filter(Boolean).join(" "),
      style: `--share: ${Math.abs(actual) / most || 0}`,
    });
    if (row.expected) html(cell, "small", {}, row.expected[column]);
    html(cell, "b", {}, actual);
  });
  onChoose(line, () => select(index));
  return line;
}

function drawLines(parent) {
  const scroll = html(parent, "div", { class: "scroll" });
  const table = html(scroll, "table", { id: "lines" });
  const head = html(html(table, "thead"), "tr", {}, html(null, "th"), html(null, "th"));
  symbols.forEach((symbol, column) => html(head, "th", {}, data.start + column, html(null, "b", {}, symbol)));
  const body = html(table, "tbody");
  const drawn = rows.map((row, index) => drawLine(body, row, index));
  // The cells share what the names leave, less the spacing between them.
  const room = scroll.clientWidth - head.children[0].offsetWidth - head.children[1].offsetWidth - 6;
  table.style.setProperty("--cell", `${clamp(Math.floor(room / symbols.length) - 3, 34, 72)}px`);
  scroll.scrollLeft = table.querySelector(".first")?.offsetLeft - scroll.clientWidth * 0.7 || 0;
  return drawn;
}

// Frame 0 is the embedding, and each block has two: after its attention, and after its network.
function drawFrame(parent, number, shape) {
  const { cell, height, top, width } = shape;
  const layer = Math.ceil(number / 2);
  const group = svg(parent, "g", { transform: `translate(${shape.left(number)} 0)` });
  const stage = number % 2 ? "after attention" : "after the network";
  if (number % 2 || !number)
    svg(group, "text", { y: 10, class: "caption strong title" }, layer ? `Block ${layer}` : "Embedding");
  if (number) svg(group, "text", { y: 25, class: "caption" }, width > 100 ? stage : stage.split(" ").at(-1));
  if (cell >= 8 && symbols.slice(1).every((symbol) => symbol.length * 6 < cell)) {
    symbols.forEach((symbol, column) => {
      svg(group, "text", { x: (column + 0.5) * cell, y: top - 9, class: "middle" }, data.start + column ? symbol : "·");
    });
  }
  const at = frame(number, symbols.length);
  const scales = channels.map((_, channel) =>
    largest(
      symbols.map((_, column) => Math.abs(at(column, channel))),
      1,
    ),
  );
  const image = svg(group, "image", { y: top, width, height: height * channels.length });
  paint(image, symbols.length, channels.length, (column, channel) =>
    colour(at(column, channel) / scales[channel], VIVID),
  );
  for (let row = 1; row < channels.length; row++)
    svg(group, "path", { d: `M0 ${top + row * height}h${width}`, stroke: "#fff", "pointer-events": "none" });
  onHover(image, (event) => {
    const [column, channel] = cellAt(event, symbols.length, channels.length);
    return `position ${data.start + column}: ${symbols[column]}\n${channels[channel]} = ${at(column, channel)}`;
  });
  group.addEventListener("click", () => view.go(layer));
  return group;
}

const held = (row) => row && (row.negated ? `not ${row.name}` : row.name);

// Channels are reused, so this names the lines that one block writes into a channel, in order.
function written(layer, channel) {
  const inFrame = (number) => rows.find((row) => row.sites.some((site) => site[0] === number && site[1] === channel));
  return [2 * layer - 1, 2 * layer].flatMap((number) => held(inFrame(number)) ?? []).join(" → ");
}

function carried(layer, channel) {
  const earlier = rows.filter((row) => row.boolean && row.layer < layer && row.sites[0]?.[1] === channel);
  return held(earlier.sort((a, b) => b.layer - a.layer)[0]) ?? channels[channel];
}

function drawStream(parent) {
  const beside = html(parent, "div", { class: "beside" });
  const labels = data.frames.flatMap((_, layer) => channels.map((name, channel) => written(layer, channel) || name));
  const gutter =
    12 +
    LETTER *
      largest(
        labels.map((name) => Math.min(name.length, 42)),
        3,
      );
  const count = data.frames.length;
  const room = (parent.clientWidth - gutter - 4 - 14 * (count - 1)) / count;
  const width = clamp(room, Math.max(3 * symbols.length, 64), Math.max(26 * symbols.length, 110));
  const left = (number) => 2 + number * (width + 6) + 16 * Math.ceil(number / 2);
  const shape = { cell: width / symbols.length, height: clamp(260 / channels.length, 14, 24), top: 50, width, left };
  const total = shape.top + shape.height * channels.length + 2;
  const margin = svg(beside, "svg", { width: gutter, height: total });
  const names = channels.map((_, row) =>
    svg(margin, "text", { x: gutter - 8, y: shape.top + (row + 0.5) * shape.height }),
  );
  const scroll = html(beside, "div", { class: "scroll" });
  const root = svg(scroll, "svg", { id: "channels", width: left(count - 1) + width + 2, height: total });
  return {
    shape,
    scroll,
    names,
    frames: data.frames.map((_, number) => drawFrame(root, number, shape)),
    overlay: svg(root, "g"),
  };
}

function show(layer) {
  const { shape, scroll, overlay } = stream;
  const chosen = rows[state.selected];
  if (layer !== state.layer) scroll.scrollLeft = shape.left(2 * layer) - scroll.clientWidth / 2;
  state.layer = layer;
  lines.forEach((line, index) => {
    line.classList.toggle("waiting", rows[index].layer > layer);
    line.classList.toggle("selected", index === state.selected);
  });
  stream.frames.forEach((group, number) => {
    const block = Math.ceil(number / 2);
    group.setAttribute("class", `block ${block > layer ? "waiting" : block === layer ? "current" : ""}`);
  });
  stream.names.forEach((label, channel) => {
    const fresh = written(layer, channel);
    label.setAttribute("class", fresh ? "end strong" : "end");
    label.textContent = shorten(fresh || carried(layer, channel), 42);
  });
  overlay.replaceChildren();
  for (const [number, channel] of chosen?.sites ?? []) {
    const box = {
      x: shape.left(number),
      y: shape.top + channel * shape.height,
      width: shape.width,
      height: shape.height,
    };
    svg(overlay, "rect", { ...box, rx: 2, class: "mark" });
  }
  if (chosen) detail.replaceChildren(html(null, "b", {}, chosen.name), ` · ${describe(chosen)}`);
  else detail.replaceChildren("Select a line to see its channel. The arrow keys step through the blocks.");
}

function describe(row) {
  if (!row.sites.length) return row.layer === null ? "folded into the lines that read it" : "computed by the readout";
  const [number, channel] = row.sites[0];
  const when = number
    ? `after the ${number % 2 ? "attention" : "network"} of block ${Math.ceil(number / 2)}`
    : "in the embedding";
  const reading = row.boolean ? `the ${row.negated ? "opposite " : ""}sign of` : "the ratio to “unit” of";
  return `${reading} the channel “${channels[channel]}”, ${when}`;
}

function build() {
  const compared = rows.some((row) => row.expected);
  const keys = [
    ["on", "true"],
    ["", compared ? "each cell: expected (small), then actual, read from the model" : "read from the model"],
  ];
  const above = section("Lines", data.agrees ? keys : [["wrong", "not as in the source"], ...keys]);
  lines = drawLines(above.body);
  detail = html(above.body, "p", { class: "detail", id: "detail" });
  const mirrors = data.mirrored ? [["", "negated twins are hidden"]] : [];
  stream = drawStream(
    section("Channels", [["ramp", "negative to positive"], ["", "bold: written in this block"], ...mirrors]).body,
  );
}

function says(layer) {
  const names = rows.filter((row) => row.layer === layer).map((row) => row.name);
  return names.length
    ? shorten(`${layer ? "gives" : "the embedding gives"} ${names.join(", ")}`, 44)
    : layer
      ? "no line is new"
      : "the embedding";
}

start(view, data.depth);
