// The circuit, level by level, with as many labels as there is room for.

const NEAR = 12; // pixels by which the pointer may miss a node
const LEGIBLE = [84, 40]; // the scale at which every gate has its kind and its name
// How far an error has spread stays in view, whatever is selected.
const isFaded = (node) => state.selected && !state.cone.has(node) && !isWrong(node);
const tenths = (pixels) => Math.round(10 * pixels) / 10;

class Picture {
  id = "circuit";
  label = "The circuit. The arrow keys move between gates, and Space selects one.";
  size = [data.levels.length, data.breadth];
  most = [190, 58];
  centred = true;
  wheel = true;
  drawn = {}; // what each part of the sheet was last drawn for

  constructor(parent) {
    const margin = (some) => LETTER * clamp(longest(some.map((node) => node.name)), 1, 16);
    this.before = [24 + margin(nodes.filter((node) => !node.column)), 26];
    this.after = [40 + margin(ofKind("output")), 4];
    this.columns = range(0, data.levels.length + 1).map(() => []);
    for (const node of nodes.toSorted((a, b) => a.place - b.place)) this.columns[node.column].push(node);
    for (const column of this.columns) {
      const gap = (k) => (column[k] && column[k + 1] ? column[k + 1].place - column[k].place : Infinity);
      column.forEach((node, k) => Object.assign(node, { above: gap(k - 1), room: Math.min(gap(k - 1), gap(k)) }));
    }
    // Wires enter a gate in the order in which they arrive, so that they do not cross in front of it.
    const arrives = ({ from, to }) => from.trunk[to.column - from.column - 2] ?? from.place;
    for (const { reads } of nodes) {
      const ordered = reads.toSorted((a, b) => arrives(a) - arrives(b));
      ordered.forEach((wire, k) => (wire.offset = 0.85 * ((k + 0.5) / reads.length - 0.5)));
    }

    this.view = new Viewport(parent, this);
    const root = svg(this.view.stage, "svg");
    const [band, sheet, labels] = range(0, 3).map(() => svg(root, "g"));
    const [wires, cone, moving, gates] = range(0, 4).map(() => svg(sheet, "g"));
    Object.assign(this, { band, sheet, wires, cone, moving, labels });
    for (const node of nodes) {
      node.wire = svg(wires, "path");
      node.shape = svg(gates, "rect", { role: "button", "aria-label": node.name });
    }
  }

  // What the viewport asks

  spot = (node) => [node.column, node.place];
  home = () => state.selected ?? ofKind("output")[0] ?? nodes[0];
  says = described;
  choose = (node) => page.select(node === state.selected ? null : node);

  itemAt(x, y) {
    const miss = ({ area }) => Math.hypot(x - clamp(x, area.left, area.right), y - clamp(y, area.top, area.bottom));
    const distance = (node) => miss(node) + Math.abs(node.y - y) / 100;
    const near = nodes.filter((node) => node.area && miss(node) <= NEAR);
    return near.sort((a, b) => distance(a) - distance(b))[0] ?? null;
  }

  // Up and down stay in a level. Left and right follow the nearest wire, or else go to the next level.
  moved(node, [across, down]) {
    const nearest = (others) => others.toSorted((a, b) => distance(a) - distance(b))[0];
    const distance = (other) =>
      Math.abs(other.place - node.place) + data.breadth * Math.abs(other.column - node.column);
    const column = this.columns[node.column];
    if (down) return column[column.indexOf(node) + down] ?? node;
    const wired = { "-1": node.reads.map((wire) => wire.from), 1: node.readers.map((wire) => wire.to) }[across];
    return nearest(wired ?? []) ?? nearest(this.columns[clamp(node.column + across, 0, this.size[0])]) ?? node;
  }

  // An output may lie far from its gate, and there is nothing else to see around it.
  zoomOn(chosen) {
    const { view } = this;
    const node = chosen.kind === "output" ? chosen.reads[0].from : chosen;
    view.zoomTo(Math.max(...LEGIBLE.map((scale, axis) => view.zoomFor(scale, axis))), view.middle(), this.spot(node));
  }

  fit(shown) {
    const { view } = this;
    const ends = [0, 1]
      .map((axis) => shown.map((node) => this.spot(node)[axis]))
      .map((places) => [smallest(places, Infinity), largest(places, -Infinity)]);
    const zooms = ends.map(([low, high], axis) =>
      view.least[axis] < this.most[axis] ? view.zoomFor(view.room[axis] / (high - low + 1), axis) : 1,
    );
    const centre = ends.map(([low, high]) => (low + high) / 2);
    view.zoomTo(Math.min(...zooms), view.middle(), centre);
  }

  // Drawing. Wires and gates lie on a sheet that a pan only moves, and a step only colours.

  draw(view) {
    const changed = (what, key) => this.drawn[what] !== key && ((this.drawn[what] = key), true);
    const [scale, chosen] = [String(view.scale), state.selected?.index];
    const due = state.step < data.steps.length - 1 ? nextDue() : null;
    this.working = new Set(nodes.filter((node) => node.due === due && placed(node) === node));
    if (changed("shapes", scale)) this.shape(view.scale);
    if (changed("cone", `${scale} ${chosen}`)) this.lit = this.trace(this.cone, state.cone);
    if (changed("colours", `${scale} ${chosen} ${state.step}`)) this.colour();
    set(this.sheet, { transform: `translate(${view.origin})` });
    for (const node of nodes) {
      const [x, y, { w, h }] = [view.x(node.column), view.y(node.place), node];
      const inView = x > -120 && x < view.window[0] + 120 && y > -20 && y < view.window[1] + 20;
      Object.assign(node, {
        x,
        y,
        area: inView && { left: x - w / 2, right: x + w / 2, top: y - h / 2, bottom: y + h / 2 },
      });
    }
    this.labels.replaceChildren();
    this.drawLabels(view);
    this.drawLevels(view);
    this.drawRings(view);
  }

  shape([along, across]) {
    this.wide = clamp(along * 0.62, 2.5, 52);
    set(this.sheet, { style: `--thin: ${clamp(Math.min(across / 9, along / 30), 0.5, 1.5).toFixed(1)}px` });
    for (const node of nodes) {
      // A gate leaves room for its name once its kind fits.
      const room = node.room * across;
      const tall = clamp(Math.max(room - 20, Math.min(room - 1.5, 13)), 1.5, Math.min(this.wide * 0.6 + 2, 24));
      node.w = node.gate ? Math.min(this.wide, 4 * tall) : Math.min(tall, node.kind === "output" ? 10 : 20);
      node.h = node.gate ? tall : node.w;
      const { w, h } = node;
      const box = { x: tenths(node.column * along - w / 2), y: tenths(node.place * across - h / 2) };
      set(node.shape, { ...box, width: tenths(w), height: tenths(h), rx: tenths(node.gate ? h / 4 : h) });
    }
    for (const node of nodes) node.wire.setAttribute("d", this.route(node, node.readers));
  }

  // Draws the wires into some nodes a second time, over the others. It gives [source, path] for each source.
  trace(layer, targets) {
    layer.replaceChildren();
    const wires = [...targets].flatMap((node) => node.reads);
    return [...Map.groupBy(wires, (wire) => wire.from)].map(([node, its]) => [
      node,
      svg(layer, "path", { d: this.route(node, its) }),
    ]);
  }

  colour() {
    const busy = [...this.working].filter((node) => !state.selected || state.cone.has(node));
    for (const [node, path] of this.trace(this.moving, busy)) set(path, { class: `wire moving ${styleOf(node)}` });
    for (const [node, path] of this.lit) set(path, { class: `wire cone ${styleOf(node)}` });
    set(this.wires, { class: state.selected ? "faded" : "" });
    for (const node of nodes) {
      const style = styleOf(node);
      set(node.wire, { class: `wire ${style}` });
      const marks = [state.cone.has(node) && "cone", isFaded(node) && "faded", node === state.selected && "selected"];
      marks.push(this.working.has(node) && "working", isWrong(node) && "wrong", node.first && "first");
      set(node.shape, { class: classes("node", node.kind, style, ...marks) });
    }
  }

  // The wires from one node pass the levels as a single trunk, and branch off just before their gates.
  route(node, wires) {
    const [along, across] = this.view.scale;
    const side = along > 16 ? tenths(this.wide / 3) : 0; // half of the straight piece within a level
    const at = (x, y) => `${tenths(x)} ${tenths(y)}`;
    const link = ([px, py], [x, y]) =>
      side ? `C${at((px + x) / 2, py)} ${at((px + x) / 2, y)} ${at(x, y)}` : `L${at(x, y)}`;
    const passed = (wire) => Math.min(wire.to.column - node.column - 1, node.trunk.length);
    const exits = [[node.column * along + node.w / 2, node.place * across]];
    let path = `M${at(...exits[0])}`;
    for (const place of node.trunk.slice(0, largest(wires.map(passed), 0))) {
      const [x, y] = [(node.column + exits.length) * along, place * across];
      path += `${link(exits.at(-1), [x - side, y])}${side ? `h${2 * side}` : ""}`;
      exits.push([x + side, y]);
    }
    for (const wire of wires) {
      const { column, place, w, h } = wire.to;
      const r = wire.negated && w >= 8 ? tenths(clamp(h / 7, 1.5, 3)) : 0;
      const [start, end] = [exits[passed(wire)], [column * along - w / 2 - 2 * r, place * across + wire.offset * h]];
      path += `M${at(...start)}${link(start, end)}`;
      if (r) path += `a${r} ${r} 0 0 0 ${2 * r} 0a${r} ${r} 0 0 0 ${-2 * r} 0`;
    }
    return path;
  }

  // Names are set in order of interest, each unless it would cover another or a gate.
  drawLabels(view) {
    const shown = nodes.filter((node) => node.area);
    const overlaps = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const alone = this.working.size > 1 ? [] : this.working;
    const notable = new Set(state.selected?.reads.map((wire) => wire.from) ?? alone);
    const interest = (node) =>
      8 * (node === state.selected) + 4 * (node === firstWrong) + 2 * notable.has(node) + state.cone.has(node);
    const taken = [];
    const roomy = shown.filter((node) => view.scale[0] >= 20 || !node.gate || interest(node) > 1);
    for (const node of roomy.sort((a, b) => interest(b) - interest(a))) {
      const { x, y, w, h } = node;
      const faded = isFaded(node) && "faded";
      const write = (text, style, place) => svg(this.labels, "text", { ...place, class: classes(style, faded) }, text);
      const inside = node.kind === "input" && h >= 13 ? String(bitOf(node) ?? "?") : node.gate;
      const size = Math.min(h * 0.85, 12, (w - 2) / (0.8 * inside.length));
      const light = (bitOf(node) || isWrong(node)) && "light";
      if (inside && size >= 6.2)
        write(inside, classes("kind middle", styleOf(node), light), { x, y, style: `font-size: ${size}px` });

      const side = node.kind === "output" ? 1 : node.column ? 0 : -1;
      const wanted = interest(node) > 1;
      if (!side && !wanted && node.serves && view.scale[0] < LEGIBLE[0]) continue;
      const letters = side || wanted ? 16 : Math.max(Math.floor(view.scale[0] / LETTER) - 1, 4);
      if (letters < Math.min(node.name.length, 10)) continue; // so short a beginning would tell nothing
      const name = abbreviate(node.name, letters);
      const text = side > 0 && bitOf(node) !== null ? `${name} = ${bitOf(node)}` : name;
      const half = (text.length * LETTER) / 2;
      const place = side
        ? { x: x + side * (w / 2 + 6 + half), y }
        : { x, y: y - h / 2 - (node === view.cursor ? 14 : node === state.selected ? 12 : 8) };
      const area = { left: place.x - half, right: place.x + half, top: place.y - 4.4, bottom: place.y + 4.4 };
      const blocked = !side && !wanted && node.above * view.scale[1] < h + 15;
      if (blocked || taken.some((other) => overlaps(area, other))) continue;
      taken.push(area);
      write(
        text,
        classes("name middle", (side > 0 || wanted) && "strong", side > 0 && isWrong(node) && "wrong"),
        place,
      );
      if (side) node.area = { ...node.area, left: Math.min(area.left, x), right: Math.max(area.right, x) };
    }
    for (const { x, y, w } of shown.filter((node) => node.hidden)) {
      svg(this.labels, "path", { d: `M${x - w / 2} ${y}h-9`, class: "cut" });
    }
    for (const { from, weight } of state.selected?.reads.filter((wire) => wire.weight > 1 && wire.from.h >= 9) ?? []) {
      svg(this.labels, "text", { x: from.x + from.w / 2 + 4, y: from.y, class: "name strong" }, `×${weight}`);
    }
  }

  drawLevels(view) {
    const along = view.scale[0];
    this.band.replaceChildren();
    const current = [...this.working].filter((node) => node.kind !== "output");
    const width = Math.min(along, this.wide + 30);
    for (const column of new Set(current.map((node) => node.column))) {
      svg(this.band, "rect", { x: view.x(column) - width / 2, width, height: "100%", class: "band" });
    }
    svg(this.labels, "rect", { width: "100%", height: 17, class: "ruler" });
    const every = spacing(along, 26);
    [...data.levels, "outputs"].forEach((level, column) => {
      const last = column === data.levels.length;
      const text = !last && (along >= 64 || !column) ? `${data.drawnBy} ${level && !column ? "≤ " : ""}${level}` : level;
      const clear = column % every === 0 && (!column || Math.min(column, data.levels.length - column) * along >= 36);
      if (last || clear)
        svg(this.labels, "text", { x: view.x(column), y: 9, class: classes("caption", last ? "" : "middle") }, text);
    });
  }

  drawRings(view) {
    for (const [node, style, by] of [
      [firstWrong, "mark first", 3],
      [state.selected, "mark", 3],
      [view.cursor, "cursor", 6],
    ]) {
      if (!node) continue;
      const [width, height] = [node.w + 2 * by, node.h + 2 * by];
      const box = { x: node.x - width / 2, y: node.y - height / 2, width, height };
      svg(this.labels, "rect", { ...box, rx: node.gate ? 6 : height, class: style });
    }
  }
}
