// Draws the circuit, level by level. circuit.js colours it.

const PORT_STEP = 0.75; // how far after the last level the outputs are, in levels

// Levels run from left to right, or from top to bottom where a wide and shallow circuit gets more room that way.
function geometry(width) {
  const count = data.levels.length;
  const longest = (names) =>
    LETTER *
    largest(
      names.map((name) => Math.min(name.length, 16)),
      0,
    );
  const before = 36 + longest(nodes.filter((node) => !node.column).map((node) => node.name));
  const after = 44 + longest(ports.map(portName));
  const down = data.breadth > 26 && data.breadth > 6 * count;
  const room = clamp(innerHeight - 530, 300, 640);
  const steps = count - 1 + PORT_STEP;
  const along = down ? clamp(room / count, 34, 110) : clamp((width - before - after) / steps, 12, 260);
  const across = down
    ? Math.max((width - 90) / data.breadth, 3)
    : clamp(room / data.breadth, data.breadth > 90 ? 4 : 6, 60);
  const [w, h] = down
    ? [clamp(across * 0.8, 2.4, 42), clamp(across * 0.8, 7, 20)]
    : [clamp(Math.min(along * 0.5, across * 2.4), 6, 52), clamp(Math.min(across * 0.62, along * 0.5), 3.4, 26)];
  const length = along * steps;
  const [left, top] = down ? [70, 64] : [before + Math.max(width - before - after - length, 0) / 2, 26];
  const [long, wide] = down ? [h, w] : [w, h]; // a gate's size along the wires, and across them
  return {
    down,
    along,
    across,
    w,
    h,
    long,
    wide,
    width: Math.max(width, down ? 90 + across * data.breadth : before + length + after),
    height: top + (down ? length + 80 : across * data.breadth + 8),
    // `step` moves along the wires, in pixels.
    point(column, place, step = 0) {
      const [forward, aside] = [column * along + step, place * across];
      return down ? [left + aside, top + forward] : [left + forward, top + aside];
    },
  };
}

function portName(port) {
  return nodes[port.from].outputs.join(", ");
}

// `end` is where the wire arrives: [column, place, step].
function drawWire(parent, wire, end, negated, shape) {
  const from = nodes[wire.from];
  const [column, place, step] = end;
  const radius = negated ? clamp(shape.wide / 7, 1.3, 3.2) : 0;
  const through = (k, place) => [-1, 1].map((side) => shape.point(from.column + k, place, (side * shape.long) / 2));
  const points = [
    shape.point(from.column, from.place),
    through(0, from.place)[1],
    ...wire.bends.flatMap((place, k) => through(k + 1, place)),
    shape.point(column, place, step - 2 * radius),
  ];
  const curves = points.slice(1).map(([x, y], k) => {
    const [px, py] = points[k];
    const [mx, my] = [(px + x) / 2, (py + y) / 2];
    return shape.down ? `C${px} ${my} ${x} ${my} ${x} ${y}` : `C${mx} ${py} ${mx} ${y} ${x} ${y}`;
  });
  const group = svg(parent, "g", {}, svg(null, "path", { d: `M${points[0]}${curves.join("")}` }));
  const [cx, cy] = shape.point(column, place, step - radius);
  if (radius) svg(group, "circle", { cx, cy, r: radius });
  const [x, y] = shape.point(from.column, from.place, shape.long / 2 + 12);
  if (wire.weight > 1) svg(group, "text", { x, y, class: "weight middle" }, `×${wire.weight}`);
  return group;
}

// Names run along the wires, before an input and after a port.
function drawName(parent, [x, y], name, style, shape) {
  const transform = `translate(${x} ${y}) rotate(${shape.down ? 90 : 0})`;
  const text = shorten(name, shape.down ? 7 : 16);
  return svg(parent, "text", { transform, class: `${style} ${shape.across < 13 ? "tiny" : ""}` }, text);
}

// An output is what its token holds, which may be the negation of the gate as it is drawn.
function drawPort(parent, port, shape) {
  const column = data.levels.length - 1 + PORT_STEP;
  const wire = drawWire(parent, port, [column, port.place, 0], nodes[port.from].flipped, shape);
  const legible = shape.across >= 7.5 || ports.length < data.breadth / 3;
  const label = drawName(legible ? parent : null, shape.point(column, port.place, 6), portName(port), "strong", shape);
  return { wire, answer: svg(label, "tspan", { class: "answer" }) };
}

function drawGate(parent, node, index, shape) {
  const { h } = shape;
  const w = node.gate ? shape.w : Math.min(shape.w, h);
  const [x, y] = shape.point(node.column, node.place);
  const button = { tabindex: 0, role: "button", "aria-label": node.name };
  const gate = svg(parent, "g", { transform: `translate(${x} ${y})`, ...button });
  const rounding = Math.min(w, h) / (node.gate ? 4 : 2);
  const box = (by) => ({ x: -w / 2 - by, y: -h / 2 - by, width: w + 2 * by, height: h + 2 * by, rx: rounding + by });
  svg(gate, "rect", { ...box(3.5), class: "halo" });
  svg(gate, "rect", box(0));
  if (h >= 11 && (w >= 26 || node.gate.length <= 2)) svg(gate, "text", { class: "kind middle" }, node.gate);
  if (!node.column && shape.across >= 7.5) {
    drawName(gate, shape.down ? [0, -h / 2 - 6] : [-w / 2 - 6, 0], node.name, "input end", shape);
  } else if (node.named && !shape.down && shape.across >= 30) {
    const name = shorten(node.name, Math.max(Math.floor(shape.along / 6), 4));
    svg(gate, "text", { y: -h / 2 - 10, class: "name middle tiny" }, name);
  }
  onChoose(gate, () => select(index));
  onHover(gate, () => [node.name, ...describe(node)].join("\n"));
  return gate;
}

function drawLevel(parent, level, column, shape) {
  const [x, y] = shape.point(column, 0);
  const size = Math.min(shape.along, shape.long + 34);
  const box = shape.down
    ? { x: 0, y: y - size / 2, width: shape.width, height: size }
    : { x: x - size / 2, y: 2, width: size, height: shape.height - 2 };
  const band = svg(parent, "rect", { ...box, rx: 6, class: "band" });
  const number = !column && nodes.some((node) => node.level < level) ? `≤${level}` : level;
  const place = shape.down ? { x: 6, y, class: "caption" } : { x, y: 12, class: "caption middle" };
  const text = shape.along >= 56 || shape.down ? `level ${number}` : number;
  if (column % Math.ceil(26 / shape.along) === 0) svg(parent, "text", place, text);
  return band;
}

function drawPicture(parent) {
  const scroll = html(parent, "div", { class: "scroll" });
  const shape = geometry(scroll.clientWidth);
  const thin = clamp(Math.min(shape.across / 22, 500 / edges.length), 0.6, 1.5);
  const style = `--thin: ${thin}px; --type: ${clamp(Math.min(shape.h * 0.62, shape.w / 3.7), 8, 13)}px`;
  const root = svg(scroll, "svg", { id: "circuit", width: shape.width, height: shape.height, style });
  const bands = data.levels.map((level, column) => drawLevel(root, level, column, shape));

  // Wires enter a gate in the order in which they arrive, so that they do not cross in front of it.
  const entering = nodes.map(() => []);
  for (const edge of edges) entering[edge.to].push(edge);
  const arrives = (edge) => edge.bends.at(-1) ?? nodes[edge.from].place;
  for (const group of entering) group.sort((a, b) => arrives(a) - arrives(b));
  const layer = svg(root, "g");
  const wires = edges.map((edge) => {
    const [to, group] = [nodes[edge.to], entering[edge.to]];
    const offset = (((group.indexOf(edge) + 0.5) / group.length - 0.5) * 0.85 * shape.wide) / shape.across;
    return drawWire(layer, edge, [to.column, to.place + offset, -shape.long / 2], edge.negated, shape);
  });
  return {
    bands,
    wires,
    ports: ports.map((port) => drawPort(layer, port, shape)),
    gates: nodes.map((node, index) => drawGate(root, node, index, shape)),
  };
}
