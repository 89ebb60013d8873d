// Draws a circuit's tokens, the attention between them and their residual stream.

const CHANGING = 4; // the first channels, which the layers write
const GUTTER = 96; // for the names of the channels
const MUTED = { above: [165, 178, 201], below: [236, 233, 228] };
const GREY = { above: [176, 184, 198], below: VIVID.below };

function stripGeometry(width) {
  const cell = Math.max(Math.min(width / tokens.length, 64) * state.zoom, 1);
  const letters = largest(
    tokens.map((token) => Math.min(token.text.length, 9)),
    4,
  );
  const flat = cell >= letters * LETTER + 4;
  const labelled = cell >= 9;
  const [arcs, tokenHeight] = [92, flat ? 34 : labelled ? 10 + letters * 6 : 12];
  const [tall, low] = [17, data.channels.length > 22 ? 5 : 7];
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
  data.channels
    .slice(0, CHANGING)
    .forEach((name, row) => write(shape.changing + (row + 0.5) * shape.tall, name, row < 2 ? "strong" : ""));
  // The rows of the position table are too low for a name each.
  const groups = data.channels.slice(CHANGING).map((name) => (name.includes("[") ? name.split("[")[0] : "gate"));
  for (const group of new Set(groups)) {
    const [top, bottom] = [groups.indexOf(group), groups.lastIndexOf(group) + 1].map(
      (row) => shape.fixed + row * shape.low,
    );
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
    svg(
      group,
      "text",
      { transform: `translate(0 ${tokenHeight / 2}) rotate(-90)`, class: `middle tiny ${weight}` },
      text,
    );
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
  const root = svg(scroll, "svg", {
    id: "tokens",
    width: width + 1,
    height: shape.height,
    style: `--thin: ${clamp(shape.cell / 8, 0.7, 1.4)}px`,
  });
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
    shape,
    maps,
    beside,
    arcs: svg(root, "g"),
    tokens: tokens.map((token, index) => drawToken(root, token, index, shape)),
    overlay: svg(root, "g"),
    reveal: (token) => (scroll.scrollLeft = (token + 0.5) * shape.cell - scroll.clientWidth / 2),
  };
}

function showStream() {
  const { shape, overlay } = strip;
  const sizes = (channel) => tokens.map((_, token) => Math.abs(state.at(token, channel)));
  const scales = data.channels.map((_, channel) => (channel === VALUE ? 1 : largest(sizes(channel), 1)));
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
      svg(
        overlay,
        "text",
        { ...place, class: `middle tiny ${light}` },
        Number(state.at(token, channel).toFixed(shape.cell >= 26 ? 2 : 0)),
      );
    }
  }
  for (const index of new Set([state.selected, firstWrong].filter((index) => index >= 0))) {
    const first = tokens.findIndex((token) => token.node === index);
    const box = {
      x: first * shape.cell,
      y: shape.arcs,
      width: (nodes[index].token + 1 - first) * shape.cell,
      height: shape.height - shape.arcs - 1,
    };
    svg(overlay, "rect", { ...box, rx: 2, class: index === firstWrong ? "mark first" : "mark" });
  }
}

function showArcs(arrived) {
  const { cell, arcs: base } = strip.shape;
  const pattern = data.patterns[data.patternOf[state.layer - data.firstLayer]];
  const longest = largest(
    pattern.map(([query, key]) => query - key),
    1,
  );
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
    onHover(
      arc,
      () => `token ${tokens[query].position} attends to token ${tokens[key].position} with weight ${weight}`,
    );
  }
}
