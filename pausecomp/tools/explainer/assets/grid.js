// A heat map in a viewport, with a row for each channel. Only what is in view is drawn.

const BLANK = [255, 255, 255];
const PALETTES = {
  vivid: { above: [33, 89, 214], below: [226, 150, 115] },
  plain: { above: [104, 128, 176], below: [233, 180, 156] },
  muted: { above: [165, 178, 201], below: [236, 226, 214] },
};

function colour(share, palette) {
  const end = share < 0 ? palette.below : palette.above;
  return [235, 238, 244].map((start, k) => start + (end[k] - start) * Math.min(Math.abs(share), 1));
}

// A cell is [column, row], where row −1 is the heading. A table has:
//   id, label, columns
//   rows                  each with a `name`, and maybe a `height` below 1, a `palette` and the `scale` of its values
//   letters               the length of the longest name, if the names change
//   top, cell             the pixels of the heading, and of a cell at the largest zoom
//   tallest               the most pixels for all the rows
//   value(column, row)    null for a cell that is empty
//   faded(column, row), sign(column, row), bare    optionally; a sign replaces the number, and `bare` leaves all out
//   decorate(layer, grid), home(), says(cell), choose(cell)
class Grid {
  constructor(parent, table) {
    this.table = table;
    const { rows, columns, top, cell, tallest } = table;
    this.tops = [0];
    for (const row of rows) this.tops.push(this.tops.at(-1) + (row.height ?? 1));
    this.gutter = 16 + LETTER * clamp(table.letters ?? longest(rows.map((row) => row.name)), 8, 30);
    this.view = new Viewport(parent, {
      ...table,
      size: [columns, this.tops.at(-1)],
      before: [this.gutter, top],
      after: [2, 2],
      most: cell,
      draw: () => this.draw(),
      itemAt: (x, y) => this.cellAt(x, y),
      spot: ([column, row]) => [column + 0.5, row < 0 ? 0 : (this.tops[row] + this.tops[row + 1]) / 2],
      moved: ([column, row], by) => [clamp(column + by[0], 0, columns - 1), clamp(row + by[1], 0, rows.length - 1)],
    });
    this.view.box.style.height = `${top + Math.min(this.tops.at(-1) * cell[1], tallest) + 20}px`;
    this.canvas = html(this.view.stage, "canvas");
    this.root = svg(this.view.stage, "svg");
  }

  rowAt = (units) => this.tops.findLastIndex((top) => top <= units);

  cellAt(x, y) {
    const [across, down] = this.view.units([x, y]);
    const cell = [Math.floor(across), y < this.table.top ? -1 : this.rowAt(down)];
    return x < this.gutter || cell[0] >= this.table.columns || cell[1] >= this.table.rows.length ? null : cell;
  }

  // The pixels of some columns and rows, the ends excluded.
  box(left, right, top, bottom) {
    const { view, tops } = this;
    const [x, y] = [view.x(left), Math.max(view.y(tops[top]), this.table.top)];
    return { x, y, width: view.x(right) - x, height: Math.max(view.y(tops[bottom]) - y, 0) };
  }

  draw() {
    const { view, table, gutter } = this;
    const [[left, top], [right, bottom]] = [view.units([gutter, table.top]), view.units(view.window)];
    this.columns = range(Math.max(Math.floor(left), 0), Math.min(Math.ceil(right), table.columns));
    this.rows = range(Math.max(this.rowAt(top), 0), Math.min(this.rowAt(bottom) + 1, table.rows.length));
    this.root.replaceChildren();
    if (!this.columns.length) return;
    this.paint();
    const layer = svg(this.root, "g");
    if (!table.bare) this.writeNumbers(layer);
    table.decorate(layer, this);
    if (view.cursor) {
      const [column, row] = view.cursor;
      svg(layer, "rect", { ...this.box(column, column + 1, row, row + 1), class: "cursor" });
    }
    svg(this.root, "rect", { width: gutter - 1, height: "100%", fill: "#fff" });
    this.writeNames();
  }

  share = (column, row) => this.table.value(column, row) / (this.table.rows[row].scale ?? 1);

  // A pixel for each cell, stretched row by row. Of columns that are narrower than a pixel, a sample is enough.
  paint() {
    const { view, table, columns, rows } = this;
    const every = Math.ceil(1 / view.scale[0]);
    const sample = columns.filter((_, k) => k % every === 0);
    const pixels = new ImageData(sample.length, rows.length);
    rows.forEach((row, down) =>
      sample.forEach((column, across) => {
        const empty = table.value(column, row) === null;
        const shade = empty ? BLANK : colour(this.share(column, row), PALETTES[table.rows[row].palette ?? "vivid"]);
        pixels.data.set([...shade, table.faded?.(column, row) ? 50 : 255], 4 * (down * sample.length + across));
      }),
    );
    const source = html(null, "canvas", { width: pixels.width, height: pixels.height });
    source.getContext("2d").putImageData(pixels, 0, 0);
    [this.canvas.width, this.canvas.height] = view.window.map((size) => size * devicePixelRatio);
    const pen = Object.assign(this.canvas.getContext("2d"), { imageSmoothingEnabled: false });
    const snapped = (...numbers) => numbers.map((number) => Math.round(number * devicePixelRatio));
    rows.forEach((row, down) => {
      const { x, y, width, height } = this.box(columns[0], columns.at(-1) + 1, row, row + 1);
      const [top, bottom] = snapped(y, y + height - (height >= 9));
      const [start, length] = snapped(x, width);
      pen.drawImage(source, 0, down, sample.length, 1, start, top, length, bottom - top);
    });
    if (view.scale[0] >= 9) for (const column of columns) pen.clearRect(...snapped(view.x(column), 0, 1, 1e4));
  }

  writeNumbers(layer) {
    const { table } = this;
    for (const row of this.rows) {
      for (const column of this.columns) {
        const [{ x, y, width, height }, value] = [this.box(column, column + 1, row, row + 1), table.value(column, row)];
        if (height < 11 || width < 9) break;
        if (value === null) continue;
        const number = String(Number(value.toFixed(2))).replace(width < 24 ? /\b0(?=\.)/ : "", "");
        const text = table.sign?.(column, row) ?? number;
        const dark = this.share(column, row) > 0.6 && table.rows[row].palette !== "muted";
        const style = classes("middle tiny", dark ? "light" : value && "dark", table.faded?.(column, row) && "faded");
        if (text.length * 5.5 < width) svg(layer, "text", { x: x + width / 2, y: y + height / 2, class: style }, text);
      }
    }
  }

  // Rows that are too low for a name each share that of their group, and failing that, some go without.
  writeNames() {
    const { rows } = this.table;
    const height = (row) => (rows[row].height ?? 1) * this.view.scale[1];
    const name = (row) => (height(row) < 9 && rows[row].group) || rows[row].name;
    const starts = this.rows.filter((row, k) => !k || name(row) !== name(row - 1) || !rows[row].group);
    let free = this.table.top - 4;
    starts.forEach((row, k) => {
      const box = this.box(0, 0, row, starts[k + 1] ?? this.rows.at(-1) + 1);
      const [x, y] = [this.gutter - 8, box.y + box.height / 2];
      if (name(row) !== rows[row].name)
        svg(this.root, "path", { d: `M${x + 4} ${box.y + 1}v${box.height - 2}`, class: "brace" });
      if (y - 5 < free) return;
      svg(this.root, "text", { x, y, class: classes("end", rows[row].strong && "strong") }, abbreviate(name(row), 30));
      free = y + 5;
    });
  }
}
