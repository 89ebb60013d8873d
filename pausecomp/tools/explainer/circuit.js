// A circuit's page: the gates by level, and below them the tokens, their attention and the residual stream.

const { nodes, edges, ports, tokens } = data;
const [VALUE, PENDING] = [0, 1];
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
    node.gate && node.written && node.written !== node.gate && `${node.written} in the source`,
    own.length > 1 ? `tokens ${own[0]} to ${own.at(-1)}` : `token ${own[0]}`,
    `due after layer ${2 * node.level}`,
    `now ${bit ?? "pending"}${node.expected === null ? "" : `, expected ${node.expected}`}`,
    node.flipped && "its token holds the negation",
    node.outputs.length && `${node.flipped ? "its negation is the output" : "output"} ${node.outputs.join(", ")}`,
    node.aliases.length && `also stands for ${shorten(node.aliases.join(", "), 120)}`,
    node.hiddenWires && `${node.hiddenWires} of its wires are not shown`,
  ].filter(Boolean);
}

function select(index) {
  state.selected = index === state.selected ? -1 : index;
  show(state.layer);
  if (state.selected >= 0) strip.reveal(nodes[index].token);
}

// The page

function show(layer) {
  const number = layer - data.firstLayer;
  const before = frame(Math.max(number - 1, 0), tokens.length);
  Object.assign(state, { layer, at: frame(number, tokens.length) });
  const known = (at, token) => at(token, PENDING) <= 0.5;
  // An Arg token starts out empty, not pending, so in layer 1 all that are not pending are new.
  const arrived = (token) =>
    known(state.at, token) && (layer === 1 ? tokens[token].kind === "Arg" : !known(before, token));
  const classes = (element, ...names) => element.setAttribute("class", names.filter(Boolean).join(" "));

  nodes.forEach((node, index) => {
    const bit = bitOf(node.token, node.flipped);
    const wrong = layer >= 2 * node.level && node.expected !== null && bit !== node.expected;
    classes(
      picture.gates[index],
      "gate",
      styleOf(bit),
      wrong && "wrong",
      node.first && "first",
      index === state.selected && "selected",
    );
    if (!node.gate) picture.gates[index].querySelector(".kind")?.replaceChildren(bit ?? "?");
  });
  edges.forEach((edge, index) => {
    const bit = bitOf(nodes[edge.from].token, nodes[edge.from].flipped);
    classes(
      picture.wires[index],
      "wire",
      styleOf(bit),
      arrived(edge.token) && "moving",
      edge.to === state.selected && "selected",
    );
    if (edge.to === state.selected) picture.wires[index].parentNode.append(picture.wires[index]); // on top
  });
  ports.forEach((port, index) => {
    const { token, flipped } = nodes[port.from];
    const answer = bitOf(token, false);
    classes(picture.ports[index].wire, "wire", styleOf(bitOf(token, flipped)));
    picture.ports[index].answer.textContent = answer === null ? "" : ` = ${answer}`;
  });
  picture.bands.forEach((band, column) =>
    band.classList.toggle("current", data.levels[column] === Math.ceil(layer / 2)),
  );
  tokens.forEach((token, index) => {
    classes(
      strip.tokens[index],
      "token",
      token.kind,
      token.node === state.selected && "selected",
      token.node === firstWrong && "first",
    );
  });
  showStream();
  showArcs(arrived);
  const chosen = nodes[state.selected];
  if (chosen) detail.replaceChildren(html(null, "b", {}, chosen.name), ` · ${describe(chosen).join(" · ")}`);
  else detail.replaceChildren("Select a gate to see its tokens. The arrow keys step through the layers.");
}

function build() {
  const keys = [
    ["on", "1"],
    ["off", "0"],
    ["pending", "pending"],
    ["bubble", "negated"],
  ];
  const above = section("Circuit", data.agrees ? keys : [...keys, ["wrong", "not as in the source"]]);
  picture = drawPicture(above.body);
  detail = html(above.body, "p", { class: "detail", id: "detail" });
  const below = section("Transformer", [
    ["Inp", "Inp: input bit"],
    ["Arg", "Arg: wire"],
    ["Type", "Type: gate"],
    ["", "got_ rows: what attention fetched"],
  ]);
  strip = drawStrip(below.body);
  const most = (40 * tokens.length) / (below.body.clientWidth - GUTTER);
  if (most <= 1.5) return;
  const zoom = html(html(below.legend, "label", {}, "zoom"), "input", {
    id: "zoom",
    type: "range",
    min: 1,
    max: most,
    step: "any",
    value: state.zoom,
  });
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
