// A circuit's page: the gates by level, and below them the tokens, their attention and the residual stream.

const { nodes, edges, tokens } = data;
const [VALUE, PENDING] = [0, 1];
const CHANGING = 4; // the first channels, which the layers write
const GUTTER = 92; // for the names of the channels
const MUTED = { above: [150, 163, 186], below: [240, 226, 214] };
const GREY = { above: [176, 184, 198], below: VIVID.below };
const firstWrong = nodes.findIndex((node) => node.first);
const state = { layer: 0, selected: firstWrong, zoom: 1, at: null };
let picture, strip, detail;

// What the tokens hold

function bitOf(token, flipped) {
  return state.at(token, PENDING) > 0.5 ? null : Number(state.at(token, VALUE) > 0.5 !== flipped);
}

const styleOf = (bit) => ["off", "on"][bit] ?? "pending";

function describe(node) {
  const bit = bitOf(node.token, node.flipped);
  const own = tokens.filter((token) => nodes[token.node] === node).map((token) => token.position);
  return [
    node.gate ? `${node.gate} at level ${node.level}` : "input",
    own.length > 1 ? `tokens ${own[0]} to ${own.at(-1)}` : `token ${own[0]}`,
    `due after layer ${2 * node.level}`,
    `now ${bit ?? "pending"}${node.expected === null ? "" : `, expected ${node.expected}`}`,
    node.flipped && "its token holds the negation",
    node.outputs.length && `output ${node.outputs.join(", ")}`,
    node.aliases.length && `also stands for ${shorten(node.aliases.join(", "), 120)}`,
    node.hiddenWires && `${node.hiddenWires} of its wires are not shown`,
  ].filter(Boolean);
}

function select(index) {
  state.selected = index === state.selected ? -1 : index;
  show(state.layer);
  if (state.selected >= 0) strip.reveal(nodes[index].token);
}

// The circuit

// Levels run from left to right, or from top to bottom where a wide and shallow circuit gets more room that way.
function geometry(width) {
  const count = data.levels.length;
  const longest = (names) => largest(names.map((name) => Math.min(name.length, 16)), 0);
  const before = 30 + LETTER * longest(nodes.filter((node) => !node.column).map((node) => node.name));
  const after = 40 + LETTER * longest(nodes.filter((node) => node.outputs.length).map(portName));
  const down = data.breadth > 26 && data.breadth > 6 * count;
  const along = down ? clamp(330 / count, 34, 110) : clamp((width - before - after) / Math.max(count - 1, 1), 12, 240);
  const across = down ? Math.max((width - 90) / data.breadth, 3) : clamp(350 / data.breadth, data.breadth > 90 ? 4 : 6, 54);
  const [w, h] = down
    ? [clamp(across * 0.8, 2.4, 42), clamp(across * 0.8, 7, 20)]
    : [clamp(Math.min(along * 0.46, across * 2.4), 6, 48), clamp(Math.min(across * 0.62, along * 0.5), 3.4, 24)];
  const length = along * (count - 1);
  const [left, top] = down ? [70, 56] : [before + Math.max(width - before - after - length, 0) / 2, 26];
  return {
    down, along, across, w, h,
    width: Math.max(width, down ? 90 + across * data.breadth : before + length + after),
    height: top + (down ? length + 56 : across * data.breadth + 8),
    // `step` moves along the wires, in pixels.
    point: (column, place, step = 0) =>
      down ? [left + place * across, top + column * along + step] : [left + column * along + step, top + place * across],
  };
}

function portName(node) {
  return node.outputs.length ? node.outputs.join(", ") : node.name;
}

function drawWire(parent, edge, offset, shape) {
  const [from, to] = [nodes[edge.from], nodes[edge.to]];
  const [long, wide] = shape.down ? [shape.h, shape.w] : [shape.w, shape.h];
  const radius = edge.negated ? clamp(wide / 7, 1.3, 3.2) : 0;
  const port = to.place + (offset * wide) / shape.across;
  const bends = edge.bends.flatMap((place, k) => [-1, 1].map((side) => shape.point(from.column + k + 1, place, (side * long) / 2)));
  const points = [shape.point(from.column, from.place, long / 2), ...bends, shape.point(to.column, port, -long / 2 - 2 * radius)];
  const curves = points.slice(1).map(([x, y], k) => {
    const [px, py] = points[k];
    const [mx, my] = [(px + x) / 2, (py + y) / 2];
    return shape.down ? `C${px} ${my} ${x} ${my} ${x} ${y}` : `C${mx} ${py} ${mx} ${y} ${x} ${y}`;
  });
  const wire = svg(parent, "g", {}, svg(null, "path", { d: `M${points[0]}${curves.join("")}` }));
  if (radius) {
    const [cx, cy] = shape.point(to.column, port, -long / 2 - radius);
    svg(wire, "circle", { cx, cy, r: radius });
  }
  if (edge.weight > 1 && shape.h >= 16) {
    const [[px, py], [x, y]] = points.slice(-2);
    svg(wire, "text", { x: (px + x) / 2, y: (py + y) / 2, class: "middle tiny" }, `×${edge.weight}`);
  }
  return wire;
}

function drawGate(parent, node, index, shape) {
  const { h, down } = shape;
  const w = node.gate ? shape.w : Math.min(shape.w, h);
  const [x, y] = shape.point(node.column, node.place);
  const gate = svg(parent, "g", { transform: `translate(${x} ${y})`, tabindex: 0, role: "button", "aria-label": node.name });
  const box = (grow, rounding) => ({ x: -w / 2 - grow, y: -h / 2 - grow, width: w + 2 * grow, height: h + 2 * grow, rx: rounding });
  const rounding = Math.min(w, h) / (node.gate ? 4 : 2);
  svg(gate, "rect", { ...box(3.5, rounding + 3), class: "halo" });
  svg(gate, "rect", box(0, rounding));
  if (h >= 11 && (w >= 26 || !node.gate)) svg(gate, "text", { class: "kind middle" }, node.gate);

  const name = shorten(portName(node), 16);
  const side = node.outputs.length && node.column ? 1 : node.column ? 0 : -1;
  const size = shape.across < 13 ? "tiny" : "";
  if (side && (side > 0 || shape.across >= 8.5)) {
    const place = down ? { x: 0, transform: `translate(0 ${side * (h / 2 + 5)}) rotate(90)` } : { x: side * (w / 2 + 7) };
    svg(gate, "text", { ...place, class: `name port ${size} ${side < 0 ? "end" : "strong"}` }, down ? shorten(name, 8) : name);
  } else if (!side && node.named && !down && shape.across >= 30) {
    svg(gate, "text", { y: -h / 2 - 7, class: "name middle tiny" }, shorten(name, Math.max(Math.floor(shape.along / 6), 4)));
  }
  onChoose(gate, () => select(index));
  onHover(gate, () => [node.name, ...describe(node)].join("\n"));
  return gate;
}

function drawPicture(parent) {
  const scroll = html(parent, "div", { class: "scroll" });
  const shape = geometry(scroll.clientWidth);
  const style = `--thin: ${clamp(shape.across / 22, 0.6, 1.4)}px; --type: ${clamp(Math.min(shape.h * 0.62, shape.w / 3.7), 7, 12)}px`;
  const root = svg(scroll, "svg", { id: "circuit", width: shape.width, height: shape.height, style });
  const every = Math.ceil(26 / shape.along);
  const bands = data.levels.map((level, column) => {
    const [x, y] = shape.point(column, 0);
    const size = Math.min(shape.along, (shape.down ? shape.h : shape.w) + 34);
    const box = shape.down
      ? { x: 0, y: y - size / 2, width: shape.width, height: size }
      : { x: x - size / 2, y: 2, width: size, height: shape.height - 2 };
    const band = svg(root, "rect", { ...box, rx: 6, class: "band" });
    const text = shape.along >= 56 || shape.down ? `level ${level}` : level;
    const place = shape.down ? { x: 6, y, class: "caption" } : { x, y: 12, class: "caption middle" };
    if (column % every === 0) svg(root, "text", place, text);
    return band;
  });

  // Wires enter a gate in the order in which they arrive, so that they do not cross in front of it.
  const entering = nodes.map(() => []);
  for (const edge of edges) entering[edge.to].push(edge);
  const arrives = (edge) => edge.bends.at(-1) ?? nodes[edge.from].place;
  for (const group of entering) group.sort((a, b) => arrives(a) - arrives(b));
  const wires = edges.map((edge) => {
    const group = entering[edge.to];
    return drawWire(root, edge, ((group.indexOf(edge) + 0.5) / group.length - 0.5) * 0.85, shape);
  });
  return { bands, wires, gates: nodes.map((node, index) => drawGate(root, node, index, shape)) };
}

// The tokens

function stripGeometry(width) {
  const cell = Math.max(Math.min(width / tokens.length, 64) * state.zoom, 1);
  const letters = largest(tokens.map((token) => Math.min(token.text.length, 9)), 4);
  const flat = cell >= letters * LETTER + 4;
  const labelled = cell >= 9;
  const [arcs, tokenHeight] = [104, flat ? 34 : labelled ? 10 + letters * 6 : 12];
  const [tall, low] = [17, data.channels.length > 30 ? 5 : 7];
  const changing = arcs + tokenHeight + 4;
  const fixed = changing + CHANGING * tall + 6;
  const height = fixed + (data.channels.length - CHANGING) * low + 2;
  return { cell, flat, labelled, arcs, tokenHeight, tall, low, changing, fixed, height };
}

function drawChannelNames(parent, shape) {
  const root = svg(parent, "svg", { width: GUTTER, height: shape.height });
  const write = (y, text, style) => svg(root, "text", { x: GUTTER - 8, y, class: `end ${style}` }, text);
  write(shape.arcs / 2, "attention", "caption");
  write(shape.arcs + shape.tokenHeight / 2, "tokens", "caption");
  data.channels.slice(0, CHANGING).forEach((name, row) => write(shape.changing + (row + 0.5) * shape.tall, name, row < 2 ? "strong" : ""));
  // The rows of the position table are too low for a name each.
  const groups = data.channels.slice(CHANGING).map((name) => (name.includes("[") ? name.split("[")[0] : "gate"));
  for (const group of new Set(groups)) {
    const [top, bottom] = [groups.indexOf(group), groups.lastIndexOf(group) + 1].map((row) => shape.fixed + row * shape.low);
    svg(root, "path", { d: `M${GUTTER - 3} ${top + 1}V${bottom - 1}`, stroke: "#aab3c2" });
    write((top + bottom) / 2, group === "gate" ? "gate constants" : `${group} address`, "caption");
  }
}

function drawToken(parent, token, index, shape) {
  const { cell, tokenHeight } = shape;
  const group = svg(parent, "g", { transform: `translate(${(index + 0.5) * cell} ${shape.arcs})` });
  const gap = cell >= 6 ? 1 : 0;
  svg(group, "rect", { x: (gap - cell) / 2, width: cell - gap, height: tokenHeight, rx: 2 * gap });
  const [text, weight] = [shorten(token.text, 9), token.kind === "Arg" ? "" : "strong"];
  if (shape.flat) {
    svg(group, "text", { y: 10, class: "middle tiny" }, token.kind);
    svg(group, "text", { y: 24, class: `middle ${weight}` }, text);
  } else if (shape.labelled) {
    svg(group, "text", { transform: `translate(0 ${tokenHeight / 2}) rotate(-90)`, class: `middle tiny ${weight}` }, text);
  }
  group.addEventListener("click", () => select(token.node));
  onHover(group, () => `token ${token.position}: ${token.kind} ${token.text}\nbelongs to ${nodes[token.node].name}`);
  return group;
}

function drawStrip(parent) {
  const beside = html(parent, "div", { class: "beside" });
  const shape = stripGeometry(parent.clientWidth - GUTTER - 2);
  drawChannelNames(beside, shape);
  const scroll = html(beside, "div", { class: "scroll" });
  const width = shape.cell * tokens.length;
  const root = svg(scroll, "svg", { id: "tokens", width: width + 1, height: shape.height, style: `--thin: ${clamp(shape.cell / 8, 0.7, 1.4)}px` });
  const maps = [
    { first: 0, rows: CHANGING, y: shape.changing, height: CHANGING * shape.tall },
    { first: CHANGING, rows: data.channels.length - CHANGING, y: shape.fixed, height: shape.height - shape.fixed - 2 },
  ].map(({ first, rows, y, height }) => {
    const image = svg(root, "image", { y, width, height });
    image.addEventListener("click", (event) => select(tokens[cellAt(event, tokens.length, rows)[0]].node));
    onHover(image, (event) => {
      const [column, row] = cellAt(event, tokens.length, rows);
      const { position, kind, text } = tokens[column];
      return `token ${position}: ${kind} ${text}\n${data.channels[first + row]} = ${state.at(column, first + row)}`;
    });
    return { image, first, rows };
  });
  return {
    shape, maps, beside,
    arcs: svg(root, "g"),
    tokens: tokens.map((token, index) => drawToken(root, token, index, shape)),
    overlay: svg(root, "g"),
    reveal: (token) => (scroll.scrollLeft = (token + 0.5) * shape.cell - scroll.clientWidth / 2),
  };
}

function showStream() {
  const { shape, overlay } = strip;
  const scales = data.channels.map((_, channel) => largest(tokens.map((_, token) => Math.abs(state.at(token, channel))), 1));
  const palette = (channel) => (channel >= CHANGING ? MUTED : channel % 2 === PENDING ? GREY : VIVID);
  const share = (token, channel) => state.at(token, channel) / scales[channel];
  for (const { image, first, rows } of strip.maps) {
    paint(image, tokens.length, rows, (token, row) => colour(share(token, first + row), palette(first + row)));
  }
  overlay.replaceChildren();
  for (let token = 0; shape.cell >= 11 && token < tokens.length; token++) {
    for (const channel of shape.cell >= 26 ? [0, 1, 2, 3] : [VALUE]) {
      const light = channel % 2 === VALUE && Math.abs(share(token, channel)) > 0.55 ? "light" : "";
      const place = { x: (token + 0.5) * shape.cell, y: shape.changing + (channel + 0.5) * shape.tall };
      svg(overlay, "text", { ...place, class: `middle tiny ${light}` }, Number(state.at(token, channel).toFixed(shape.cell >= 26 ? 2 : 0)));
    }
  }
  for (const index of new Set([state.selected, firstWrong].filter((index) => index >= 0))) {
    const first = tokens.findIndex((token) => token.node === index);
    const box = { x: first * shape.cell, y: shape.arcs, width: (nodes[index].token + 1 - first) * shape.cell, height: shape.height - shape.arcs - 1 };
    svg(overlay, "rect", { ...box, rx: 2, class: index === firstWrong ? "mark first" : "mark" });
  }
}

function showArcs(arrived) {
  const { cell, arcs: base } = strip.shape;
  const pattern = data.patterns[data.patternOf[state.layer - data.firstLayer]];
  const longest = largest(pattern.map(([query, key]) => query - key), 1);
  const styled = pattern.map(([query, key, weight]) => {
    const chosen = tokens[query].node === state.selected;
    return { query, key, weight, rank: chosen ? 2 : Number(arrived(query)) };
  });
  strip.arcs.replaceChildren();
  for (const { query, key, weight, rank } of styled.sort((a, b) => a.rank - b.rank)) {
    const [from, to] = [key, query].map((token) => (token + 0.5) * cell);
    const rise = Math.min((base - 6) * Math.sqrt((query - key) / longest), 10 + (to - from) * 0.8);
    const d = `M${from} ${base - 1}A${(to - from) / 2} ${rise} 0 0 1 ${to} ${base - 1}`;
    const arc = svg(strip.arcs, "path", { d, class: `arc ${["", "moving", "selected"][rank]}` });
    onHover(arc, () => `token ${tokens[query].position} attends to token ${tokens[key].position} with weight ${weight}`);
  }
}

// The page

function show(layer) {
  const number = layer - data.firstLayer;
  const before = frame(Math.max(number - 1, 0), tokens.length);
  Object.assign(state, { layer, at: frame(number, tokens.length) });
  const known = (at, token) => at(token, PENDING) <= 0.5;
  // An Arg token starts out empty, not pending, so in layer 1 all that are not pending are new.
  const arrived = (token) => known(state.at, token) && (layer === 1 ? tokens[token].kind === "Arg" : !known(before, token));
  const classes = (element, ...names) => element.setAttribute("class", names.filter(Boolean).join(" "));

  nodes.forEach((node, index) => {
    const bit = bitOf(node.token, node.flipped);
    const wrong = layer >= 2 * node.level && node.expected !== null && bit !== node.expected;
    classes(picture.gates[index], "gate", styleOf(bit), wrong && "wrong", node.first && "first", index === state.selected && "selected");
    if (!node.gate) picture.gates[index].querySelector(".kind")?.replaceChildren(bit ?? "?");
  });
  edges.forEach((edge, index) => {
    const bit = layer ? bitOf(edge.token, edge.flipped) : null;
    classes(picture.wires[index], "wire", styleOf(bit), arrived(edge.token) && "moving", edge.to === state.selected && "selected");
  });
  picture.bands.forEach((band, column) => band.classList.toggle("current", data.levels[column] === Math.ceil(layer / 2)));
  tokens.forEach((token, index) => {
    classes(strip.tokens[index], "token", token.kind, token.node === state.selected && "selected", token.node === firstWrong && "first");
  });
  showStream();
  showArcs(arrived);
  const chosen = nodes[state.selected];
  if (chosen) detail.replaceChildren(html(null, "b", {}, chosen.name), ` · ${describe(chosen).join(" · ")}`);
  else detail.replaceChildren("Select a gate to see its tokens. The arrow keys step through the layers.");
}

function build() {
  const keys = [["on", "1"], ["off", "0"], ["pending", "pending"], ["bubble", "negated"]];
  const above = section("Circuit", data.agrees ? keys : [...keys, ["wrong", "not as in the source"]]);
  picture = drawPicture(above.body);
  detail = html(above.body, "p", { class: "detail", id: "detail" });
  const below = section("Transformer", [["Inp", "Inp: input bit"], ["Arg", "Arg: wire"], ["Type", "Type: gate"], ["", "got_ rows: what attention fetched"]]);
  strip = drawStrip(below.body);
  const most = (40 * tokens.length) / (below.body.clientWidth - GUTTER);
  if (most <= 1.5) return;
  const zoom = html(html(below.legend, "label", {}, "zoom"), "input", { id: "zoom", type: "range", min: 1, max: most, step: "any", value: state.zoom });
  zoom.addEventListener("input", () => {
    state.zoom = zoom.valueAsNumber;
    strip.beside.remove();
    strip = drawStrip(below.body);
    show(state.layer);
    if (state.selected >= 0) strip.reveal(nodes[state.selected].token);
  });
}

function says(layer) {
  if (layer === 0) return "the embedding: only the inputs are known";
  return layer % 2 ? "each Arg token copies its source" : `the gates of level ${layer / 2} read their Arg tokens`;
}

start({ build, show, says }, data.firstLayer + data.frames.length - 1);
