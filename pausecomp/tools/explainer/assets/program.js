// A program's page: each line at each position, and below it the channels of the block that is shown.

const { rows, symbols, channels, positions } = data;
const KEY_COLUMN = data.keyColumn; // the first disagreement, or where the word breaks, or its end
const followsGap = (column) => positions[column] > positions[column - 1] + 1;
let lines, detail, stages, activations;

const page = {
  select(row) {
    state.selected = row;
    if (row?.sites.length) page.go(Math.ceil(row.sites[0][0] / 2));
    else page.show();
  },

  show() {
    const { step, selected } = state;
    rows.forEach((row, index) => {
      set(lines[index], { class: classes(row.layer > step && "waiting", row === selected && "selected") });
      lines[index].ariaSelected = row === selected;
    });
    for (const stage of stages) stage.show();
    for (const stage of stages) stage.grid.view.draw();
    if (selected)
      detail.replaceChildren(html(null, "b", {}, selected.name), `${defined(selected)} · ${describe(selected)}`);
    else detail.replaceChildren("Select a line to see its block and its channel.");
  },
};

const toggle = (row) => page.select(row === state.selected ? null : (row ?? null));
const defined = (row) => row.definition && ` := ${row.definition}`;
const whereRead = (row) => (row.layer === null ? "folded" : row.layer ? `block ${row.layer}` : "embedding");

function describe(row) {
  if (!row.sites.length) return row.layer === null ? "folded into the lines that read it" : "computed by the readout";
  const [frame, channel] = row.sites[0];
  return `${row.reading} “${channels[channel]}”, ${frameTitle(frame).toLowerCase()}`;
}

// The lines

function drawLine(parent, row) {
  const line = html(parent, "tr", { tabindex: row === rows[0] ? 0 : -1 });
  html(line, "th", { title: row.name + defined(row) }, html(null, "b", {}, row.name), shorten(defined(row), 80));
  html(line, "th", {}, whereRead(row));
  const sizes = row.actual.map((text) => Math.abs(text) || 0);
  const most = largest(sizes, 1);
  row.actual.forEach((actual, column) => {
    const kind = row.boolean ? { T: "on" }[actual] : actual !== "." && "count";
    const mark = row.first === column ? "wrong first" : row.wrong[column] && "wrong";
    const cell = html(line, "td", { style: `--share: ${sizes[column] / most}` });
    cell.className = classes(kind, mark, followsGap(column) && "gap");
    if (row.expected) html(cell, "small", {}, row.expected[column]);
    html(cell, "b", {}, actual);
  });
  line.addEventListener("click", () => toggle(row));
  line.addEventListener("keydown", (event) => {
    const next = { ArrowUp: line.previousSibling, ArrowDown: line.nextSibling }[event.key];
    if (next) next.focus();
    else if (event.key === "Enter" || event.key === " ") toggle(row);
    else return;
    event.preventDefault();
  });
  return line;
}

function drawLines(parent) {
  const scroll = html(parent, "div", { class: "scroll" });
  const table = html(scroll, "table", { id: "lines" });
  const head = html(html(table, "thead"), "tr", {}, html(null, "th"), html(null, "th"));
  const headings = symbols.map((symbol, column) => {
    const style = classes(column === KEY_COLUMN && "key", followsGap(column) && "gap");
    return html(head, "th", { class: style }, positions[column], html(null, "b", {}, symbol));
  });
  const body = html(table, "tbody");
  lines = rows.map((row) => drawLine(body, row));
  // A frame in a notebook may have no width at first.
  new ResizeObserver(() => {
    const room = scroll.clientWidth - head.children[0].offsetWidth - head.children[1].offsetWidth - 6;
    table.style.setProperty("--cell", `${clamp(Math.floor(room / symbols.length) - 3, 34, 72)}px`);
    scroll.scrollLeft = headings[KEY_COLUMN].offsetLeft - scroll.clientWidth * 0.7;
  }).observe(parent.querySelector(".heading"));
}

// The channels. Frame 0 is the embedding, and each block has two: after its attention, and after its network.

function frameTitle(frame) {
  return frame
    ? `After the ${frame % 2 ? "attention" : "network"} of block ${Math.ceil(frame / 2)}`
    : "In the embedding";
}

// One of a block's two frames. Channels are reused, so each is labelled by what it holds in the frame.
class Stage {
  constructor(parent, stage) {
    this.stage = stage;
    this.box = html(parent, "div");
    this.title = html(this.box, "h3");
    this.rows = channels.map(() => ({}));
    this.grid = new Grid(this.box, {
      id: stage,
      label: `Channels after the ${stage}. The arrow keys move between cells, and Space selects a channel's line.`,
      columns: symbols.length,
      rows: this.rows,
      letters: longest(data.tenants.flat().map(([name]) => name)),
      top: 32,
      cell: [56, 18],
      tallest: 900,
      value: this.value,
      home: () => [KEY_COLUMN, Math.max(this.chosen(), 0)],
      says: (cell) => this.says(cell),
      choose: (cell) => toggle(cell?.[1] === this.chosen() ? null : this.rows[cell?.[1]]?.held[0]),
      decorate: (layer, grid) => this.decorate(layer, grid),
    });
    this.grid.view.zoom = this.grid.view.zoomFor(30, 0);
    this.grid.view.reveal([KEY_COLUMN, 0]);
  }

  value = (column, channel) => activations(channel, column, this.frame);
  chosen = () => this.rows.findIndex(({ held }) => held.includes(state.selected));

  show() {
    this.frame = Math.max(2 * state.step - (this.stage === "attention"), 0);
    this.title.textContent = frameTitle(this.frame);
    // The embedding is one frame, so the second stage makes way unless the keyboard is in it.
    const spare = !this.frame && this.stage === "network" && !this.box.matches(":focus-within");
    this.box.style.visibility = spare ? "hidden" : "";
    this.rows.forEach((row, channel) => {
      const [name, names, strong] = data.tenants[channel][this.frame];
      const held = rows.filter((line) => names.includes(line.name));
      const sizes = symbols.map((_, column) => Math.abs(this.value(column, channel)));
      Object.assign(row, { name, strong, held, palette: held.length ? "vivid" : "muted", scale: largest(sizes, 1e-3) });
    });
  }

  says([column, channel]) {
    const place = `position ${positions[column]}: ${symbols[column]}`;
    if (channel < 0) return place;
    const meaning = (row) => `${row.name} is ${row.actual[column]}: ${row.reading} this channel`;
    const value = `channel “${channels[channel]}” = ${rounded(this.value(column, channel))}`;
    return [place, value, ...this.rows[channel].held.map(meaning)].join("\n");
  }

  decorate(layer, grid) {
    const { view } = grid;
    const room = Math.floor(view.scale[0] / 5.5);
    for (const column of view.scale[0] >= 9 ? grid.columns : []) {
      const [x, style] = [view.x(column + 0.5), classes("middle", column === KEY_COLUMN && "strong")];
      const position = String(positions[column]);
      if (position.length <= room) svg(layer, "text", { x, y: 9, class: `${style} tiny` }, position);
      svg(layer, "text", { x, y: 22, class: style }, abbreviate(symbols[column], room));
    }
    for (const column of grid.columns.filter(followsGap)) {
      svg(layer, "path", { d: `M${view.x(column)} 0V${view.window[1]}`, class: "gap" });
    }
    const channel = this.chosen();
    if (channel < 0) return;
    svg(layer, "rect", { ...grid.box(0, symbols.length, channel, channel + 1), rx: 2, class: "mark" });
  }
}

async function build() {
  activations = await unpack(data.activations);
  const reading = rows.some((row) => row.expected) ? "each cell: expected (small), then actual," : "each cell is";
  const keys = [
    !data.agrees && ["wrong", "not as in the source"],
    ["on", "true"],
    positions.some((_, column) => followsGap(column)) && ["gap", "positions left out"],
    ["", `${reading} read from the model`],
  ];
  const { body } = section("Lines", keys);
  drawLines(body);
  detail = html(body, "p", { id: "detail", class: "detail", role: "status" });
  const legend = [
    ["ramp", "negative to positive"],
    ["", "bold: written here"],
    data.mirrored && ["", "negated twins are hidden"],
  ];
  const both = html(section("Channels", legend).body, "div", { class: "stages" });
  stages = ["attention", "network"].map((stage) => new Stage(both, stage));
  const labelled = (pattern) => data.tenants.flat().some(([name]) => pattern.test(name));
  glossary("Notation", [
    ["BOS", "the token before the word."],
    labelled(/^unit$/) && ["unit", "where counts are taken, 1 / (position + 1) at the scale of the other channels."],
    labelled(/^\(|^work\d/) && ["(scratch)", "a value that is no line, as in work4. A (free) channel holds none."],
    ...data.terms,
  ]);
  glossary("Mouse and keys", [
    ["[  ]", "the previous and the next block, as ← → do outside the tables."],
    ["Tab, arrows", "enter a table, and move or scroll within it."],
    ["Space, Esc", "select, and clear."],
    ["+  −  0", "zoom the channels in, out, and to fit. So does Ctrl with the wheel."],
  ]);
  state.selected = rows.find((row) => row.first !== null) ?? null;
  state.step = state.selected?.layer ?? state.step;
  start(page);
}

build();
