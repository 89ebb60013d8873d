// A circuit's page: the gates by level with a panel beside them, and below them the transformer.

let picture, panel, stream, gathering, waveform;
let followed = null; // the step at which the transformer's side last scrolled to what is going on

const page = {
  select(chosen) {
    const node = chosen?.of ?? chosen;
    Object.assign(state, { selected: node, alias: chosen?.of && chosen, cone: node ? coneOf(node) : new Set() });
    panel.search.value = "";
    panel.build();
    if (node) {
      picture.view.reveal(node);
      stream.follow(node);
      gathering?.follow(node);
    }
    page.show();
  },

  show() {
    if (followed !== state.step) waveform?.view.reveal([state.step, 0]);
    if (followed !== state.step && !state.selected && !isClocked)
      stream.follow(nodes.find((node) => node.due === nextDue()) ?? nodes[0]);
    followed = state.step;
    picture.view.draw();
    stream.view.draw();
    gathering?.view.draw();
    waveform?.view.draw();
    panel.show();
  },
};

function explainNotation() {
  const occurs = (pattern) => nodes.some((node) => pattern.test(node.name));
  const has = (field, pattern) => nodes.some((node) => pattern.test(node[field]));
  glossary("Notation", [
    ["~a", "not a. On a wire, it is a small circle."],
    ["cone", "everything that a signal depends on."],
    occurs(/^@\d/) && ["@9", "signal number 9 of the source, or of its optimised form. It has no name."],
    nodes.some((node) => node.serves) && ["y/12", "gate 12 of the model, which the compiler added as a part of y."],
    has("written", /COVER/) && ["COVER", "a gate that the source gives as a sum of products, as BLIF and PLA do."],
    has("gate", /LUT/) && ["LUT", "a lookup table. Select it to see its formula."],
    has("gate", /[≥<]/) && ["≥3, <3", "a threshold on the weighted number of true inputs."],
    has("gate", /.\?/) && ["AND?", "a gate whose value in this run is not what its wires give."],
    nodes.some((node) => node.dual) && [
      "De Morgan",
      "AND(a, b) is NOR(~a, ~b). The model may use the form that is not drawn, and its wires then hold negations.",
    ],
    isClocked && ["next q", "the latch q in the next cycle, whose first tokens are the latches."],
    tokens.some((token) => token.wire) && ["–", "an Arg token holds its wire after each odd layer. The next sums and clears it."],
    data.pendingRow > 0 && ["?", "a value that is not final, since its token is still pending."],
    channels.some((row) => row.fetched) && ["got_…", "what attention fetched, shown before the network clears it."],
    data.fixed && ["own[…], …", "the position table, which no layer changes: addresses, and each token's gate."],
  ]);
  glossary("Mouse and keys", [
    ["drag, wheel", "pan and zoom. Among the channels, hold Ctrl to zoom."],
    ["/", "search by name."],
    ["[  ]", `the previous and the next ${data.stepsBy.toLowerCase()}, as ← → do outside the pictures.`],
    ["Tab, arrows", "enter a picture, and move within it. With Shift, the arrows pan."],
    ["Space, Esc", "select, and clear."],
    ["+  −  0", "zoom in, zoom out, and fit."],
  ]);
}

async function build() {
  const [changing, fixed] = await Promise.all(data.activations.map(unpack));
  const keys = [
    ["on", "1"],
    ["off", "0"],
    !isClocked && ["pending", "pending"],
    ["bubble", "negated (~)"],
    !isClocked && ["working", "at work"],
    ["chosen", "selected"],
    !data.agrees && ["wrong", "not as in the source"],
    nodes.some((node) => node.hidden) && ["cut", "wires left out"],
  ];
  const { body, heading } = section("Circuit", keys);
  const beside = html(body, "div", { class: "beside" });
  const height = `clamp(280px, ${40 * data.breadth + 40}px, clamp(400px, 100vh - 380px, 720px))`;
  beside.style.setProperty("--height", height);
  panel = new Panel(beside);
  picture = new Picture(beside);
  picture.view.buttons(heading);
  waveform = isClocked ? new Waveform() : null;
  stream = data.stays ? new LayerStream(changing) : new ResidualStream(changing, fixed);
  gathering = data.gathering && new Gathering(data.gathering);
  explainNotation();
  state.step = data.faultStep ?? state.step;
  page.select(aliases.find((alias) => alias.name === data.faultName) ?? firstWrong);
  start(page);
}

build();
