// The transformer's side of a circuit's page. It shows channels by token, or where all happens in one token, by layer.

const { tokens, channels } = data;

// An output has no place of its own, unless the model spends a token on it.
function placed(node) {
  return node?.kind === "output" && !tokens.some((token) => token.node === node.index) ? node.reads[0].from : node;
}

// A row of tokens, with their attention above them and some numbers below. `part` has their data.
class TokenStream {
  ARCS = 64; // pixels above the tokens
  RULER = 13; // and below them, for their positions
  LETTERS = 11;

  constructor(title, part, table) {
    const { tokens } = Object.assign(this, { part, tokens: part.tokens });
    const kinds = Object.entries(part.kinds).map(
      ([kind, meaning], k) => tokens.some((token) => token.kind === kind) && [`kind${k}`, `${kind}: ${meaning}`],
    );
    const { body, heading } = section(title, [...kinds, !isClocked && ["arc", "attention at work"]]);
    this.letters = Math.min(longest(tokens.map((token) => token.text)), this.LETTERS);
    this.grid = new Grid(body, {
      label: "Channels by token. The arrow keys move between cells, and Space selects a token's gate.",
      columns: tokens.length,
      top: this.ARCS + this.RULER + 10 + Math.max(this.letters, 3) * 5.5,
      cell: [64, part.channels?.length > 6 ? 13 : 16],
      tallest: Infinity,
      decorate: (layer, grid) => this.decorate(layer, grid),
      home: () => [Math.max(this.columnOf(state.selected), 0), 0],
      says: (cell) => this.says(cell),
      choose: (cell) => picture.choose(nodes[tokens[cell?.[0]]?.node] ?? null),
      ...table,
    });
    this.view = this.grid.view;
    this.view.buttons(heading);
    this.view.zoom = this.view.zoomFor(14, 0);
  }

  columnOf = (node) => (node ? this.tokens.findLastIndex((token) => token.node === placed(node).index) : -1);
  pattern = () => this.part.patterns[this.part.patternOf[state.step] ?? this.part.patternOf.at(-1)];

  zoomOn(node) {
    this.view.zoomTo(Math.max(this.view.zoom, this.view.zoomFor(14, 0)));
    this.follow(node);
  }

  follow(node) {
    if (this.columnOf(node) >= 0) this.view.reveal([this.columnOf(node), 0]);
  }

  says([column, row]) {
    const { tokens } = this;
    const { position, kind, text, since, works } = tokens[column];
    const { rows, value, remark } = this.grid.table;
    const arcs = this.pattern().filter(([query]) => query === column && state.step >= tokens[column].runs);
    const keys = arcs.map(
      ([, key, weight]) => `${tokens[key].position} (${tokens[key].text}${weight === 1 ? "" : `, weight ${weight}`})`,
    );
    return [
      `token ${position}: ${kind} ${text}${state.step < since ? ", not yet generated" : ""}`,
      nodes[works] && nodes[works].name !== text && `works on ${nodes[works].name}`,
      keys.length && `attends to ${shorten(keys.join(", "), 160)}`,
      row >= 0 && value(column, row) !== null && `${rows[row].name} = ${rounded(value(column, row))}`,
      row >= 0 && remark(column, row),
    ]
      .filter(Boolean)
      .join("\n");
  }

  decorate(layer, grid) {
    const { view, ARCS, tokens } = this;
    const [cell, bottom] = [view.scale[0], grid.table.top - this.RULER];
    const chosen = placed(state.selected)?.index;
    const [every, angle] = [Math.ceil(2 / cell), cell > 5.5 * this.letters + 2 ? 0 : -90];
    for (const column of grid.columns.filter((column) => column % every === 0)) {
      const token = tokens[column];
      const kind = `kind${Object.keys(this.part.kinds).indexOf(token.kind)}`;
      const outside = state.selected && !state.cone.has(nodes[token.node]);
      const style = classes(
        "token",
        kind,
        token.node === chosen && "selected",
        (outside || state.step < token.since) && "faded",
      );
      const group = svg(layer, "g", { class: style, "data-position": token.position });
      svg(group, "rect", {
        x: view.x(column),
        y: ARCS,
        width: cell * every - (cell >= 6),
        height: bottom - ARCS,
        rx: 2,
      });
      const text = abbreviate(token.text, this.LETTERS);
      const turn = `translate(${view.x(column + 0.5)} ${(ARCS + bottom) / 2}) rotate(${angle})`;
      if (cell >= 9) svg(group, "text", { transform: turn, class: "middle tiny" }, text);
    }
    const apart = spacing(cell, 8 + LETTER * String(tokens.at(-1).position).length);
    for (const column of grid.columns.filter((column) => column % apart === 0)) {
      svg(layer, "text", { x: view.x(column + 0.5), y: bottom + 7, class: "middle tiny" }, tokens[column].position);
    }
    this.drawArcs(layer, grid, chosen);
    for (const [node, style] of [
      [placed(firstWrong), "mark first"],
      [placed(state.selected), "mark"],
    ]) {
      const [first, last] = [tokens.findIndex((token) => node && token.node === node.index), this.columnOf(node)];
      const box = grid.box(first, last + 1, 0, grid.table.rows.length);
      if (first >= 0) svg(layer, "rect", { ...box, y: ARCS, height: box.y + box.height - ARCS, rx: 2, class: style });
    }
  }

  // An arc belongs to the token at one of its ends. It ranks 2 if that is selected, and 1 if that is at work.
  owner = ([query]) => query;
  rank(column, chosen, working) {
    const { works } = this.tokens[column];
    return works === chosen ? 2 : Number(nodes[works]?.due === working);
  }

  // Arcs are drawn for the tokens in view. Where those are too narrow to tell apart, only the marked ones are drawn.
  drawArcs(layer, { columns }, chosen) {
    const { view, ARCS, tokens, owner } = this;
    const working = nextDue();
    const rank = (arc) => this.rank(owner(arc), chosen, working);
    const inView = (arc) => rank(arc) === 2 || (owner(arc) >= columns[0] && owner(arc) <= columns.at(-1));
    const arcs = this.pattern().filter((arc) => state.step >= tokens[arc[0]].runs && inView(arc));
    for (const arc of arcs.filter((arc) => rank(arc) || view.scale[0] >= 2).sort((a, b) => rank(a) - rank(b))) {
      const [to, from] = [view.x(arc[0] + 0.5), view.x(arc[1] + 0.5)];
      const rise = (ARCS - 4) * (1 - Math.exp(-Math.sqrt(to - from) / 22));
      const bend = Math.min((to - from) / 2, 260);
      const d = `M${from} ${ARCS}a${bend} ${rise} 0 0 1 ${bend} ${-rise}H${to - bend}a${bend} ${rise} 0 0 1 ${bend} ${rise}`;
      svg(layer, "path", { d, class: classes("arc", ["", "moving", "selected"][rank(arc)]) });
    }
  }
}

class ResidualStream extends TokenStream {
  constructor(changing, fixed) {
    // The rows of the position table are low, but each group of them has room for its name.
    const groups = Map.groupBy(data.fixed, (row) => row.group);
    const height = (row) => Math.max(Math.min(0.3, 5.5 / data.fixed.length), 0.8 / groups.get(row.group).length);
    // A sign stands in the first row where the number there is not the token's value.
    const sign = (column, row) => {
      if (row) return null;
      if (data.pendingRow && changing(data.pendingRow, column, state.step) > 0.5) return "?";
      return tokens[column].wire && data.clearing[state.step] && !changing(0, column, state.step) ? "–" : null;
    };
    const remarks = {
      "?": "not final, since the token is pending",
      "–": "cleared: an Arg token holds its wire only after an odd layer",
    };
    super("Tokens, attention and residual stream", data, {
      id: "tokens",
      rows: [
        ...channels.map((row) => ({ ...row, palette: row.strong ? "vivid" : "plain" })),
        ...data.fixed.map((row) => ({ ...row, height: height(row), palette: "muted" })),
      ],
      value: (column, row) => {
        if (row >= channels.length) return fixed(row - channels.length, column, 0);
        // A token that has just been generated has its value, and no more.
        return state.step < tokens[column][row ? "runs" : "since"] ? null : changing(row, column, state.step);
      },
      sign,
      faded: sign,
      remark: (column, row) => remarks[sign(column, row)],
    });
  }
}

// Where the gates share the last token, one head first brings the inputs there.
class Gathering extends TokenStream {
  constructor(part) {
    const { tokens, layer } = part;
    const last = tokens.at(-1).position;
    const names = ["weight", "gathered", tokens.some(({ rails }) => rails[1]) && "gathered ~"].filter(Boolean);
    super(`How the attention of layer ${layer} gathers the inputs in token ${last}`, part, {
      id: "gathering",
      rows: [{ name: "value", strong: true }, ...names.map((name) => ({ name, palette: "plain" }))],
      value: (column, row) => (row && state.step < tokens[column].runs ? null : tokens[column].cells[row]),
      remark: (column, row) => {
        const { rails, text } = tokens[column];
        if (row === 1) return `what token ${last} gives to this one; in fixed point, the weights need not add up to 1`;
        return rails[row - 2] && `${row === 3 ? "~" : ""}${text} arrives in ${rails[row - 2]} of token ${last}`;
      },
    });
  }

  owner = ([, key]) => key;
  rank(column, chosen) {
    const { node, runs } = this.tokens[column];
    return node === chosen ? 2 : Number(runs === state.step);
  }
}

class LayerStream {
  constructor(values) {
    const keys = [
      ["on", "1"],
      ["zero", "0"],
      ["marker", "a mark from the position table"],
      ["", "a bar is one signal, from its layer until its last reader"],
    ];
    const { body, heading } = section(`Channels of token ${tokens[0].position}, by layer`, keys);
    this.tenants = channels.map(() => []);
    this.stays = data.stays.map((stay) => ({ ...stay, node: nodes[stay.node] })); // outside the cone there is no node
    for (const stay of this.stays) this.tenants[stay.row].push(stay);
    this.grid = new Grid(body, {
      id: "channels",
      label: "Channels by layer. The arrow keys move between cells, and Space selects a channel's signal.",
      columns: data.steps.length,
      rows: channels,
      top: 20,
      cell: [110, 16],
      tallest: channels.length <= 80 ? Math.max(300, 10 * channels.length) : 400, // names need 10 pixels
      bare: true,
      value: (column, row) =>
        column > state.step || !(values(row, 0, column) || this.stayAt([column, row])) ? null : values(row, 0, column),
      faded: (...cell) => !this.stayAt(cell)?.node || (state.selected && !state.cone.has(this.stayAt(cell).node)),
      decorate: (layer, grid) => this.decorate(layer, grid),
      home: () => this.cellOf(state.selected) ?? [state.step, 0],
      says: ([column, row]) => {
        const stay = this.stayAt([column, row]);
        const holds = stay ? `holds ${this.text(stay)}${stay.node ? "" : ", outside the cone"}` : "holds no signal";
        return row < 0
          ? data.steps[column].join("\n")
          : `${data.steps[column][0]}\n${channels[row].name} = ${rounded(values(row, 0, column))}\n${holds}`;
      },
      choose: (cell) => (cell?.[1] < 0 ? page.go(cell[0]) : picture.choose((cell && this.stayAt(cell)?.node) ?? null)),
    });
    this.view = this.grid.view;
    this.view.buttons(heading);
  }

  text = (stay) => `${stay.negated ? "~" : ""}${stay.name}`;
  stayAt = ([column, row]) => this.tenants[row]?.find((stay) => stay.first <= column && column <= stay.last);

  cellOf(node) {
    const stay = this.stays.find((stay) => node && stay.node === placed(node));
    return stay && [stay.first, stay.row];
  }

  zoomOn(node) {
    this.view.zoomTo(Math.max(this.view.zoom, this.view.zoomFor(50, 0), this.view.zoomFor(13, 1)));
    this.follow(node);
  }

  follow(node) {
    if (node === state.selected && this.cellOf(node)) this.view.reveal(this.cellOf(node));
  }

  decorate(layer, grid) {
    const { view } = this;
    const [along, across] = view.scale;
    const every = spacing(along, 26);
    for (const column of grid.columns.filter((column) => (data.firstLayer + column) % every === 0)) {
      const text = `${along >= 56 ? "layer " : ""}${data.firstLayer + column}`;
      const style = classes("caption middle", column === state.step && "strong");
      svg(layer, "text", { x: view.x(column + 0.5), y: 10, class: style }, text);
    }
    for (const stay of grid.rows.flatMap((row) => this.tenants[row])) {
      const { node, row, first, last } = stay;
      const box = grid.box(first, last + 1, row, row + 1);
      const mark =
        node === placed(state.selected) ? "mark" : node === firstWrong ? "mark first" : across >= 6 && "stay";
      if (mark) svg(layer, "rect", { ...box, rx: 2, class: mark });
      const left = Math.max(box.x, grid.gutter) + 3;
      const letters = Math.floor((box.x + box.width - left) / 5.5);
      const faded = grid.table.faded(first, row) || first > state.step;
      const style = classes("tiny", faded ? "faded" : grid.share(first, row) > 0.6 ? "light" : "dark");
      if (box.height >= 9 && letters >= 3)
        svg(layer, "text", { x: left, y: box.y + box.height / 2, class: style }, abbreviate(this.text(stay), letters));
    }
  }
}
