// The ports and latches of a clocked design through its cycles. A click goes to a cycle, and selects a signal.

class Waveform {
  constructor() {
    // A port that lies outside the cone has no node.
    const nodeOf = (port) => ofRole(port.role).find((node) => node.name === port.name);
    const shown = [...data.ports.map((port) => nodeOf(port) ?? { ...port, due: 0 }), ...ofRole("latch")];
    const keys = [["", "a cycle's values are those before its edge"]];
    const { body, heading } = section("Ports and latches, by cycle", keys);
    const wrong = (column, row) => isWrong(shown[row], column);
    this.grid = new Grid(body, {
      id: "cycles",
      label: "Signals by cycle. The arrow keys move between cells, and Space goes to a cycle.",
      columns: data.steps.length,
      rows: shown.map(({ name, role }) => ({ name, strong: role === "output", palette: role === "latch" ? "plain" : "vivid" })),
      top: 20,
      cell: [40, 16],
      tallest: 320,
      value: (column, row) => bitOf(shown[row], column),
      home: () => [state.step, Math.max(shown.indexOf(state.selected), 0)],
      says: ([column, row]) =>
        row < 0
          ? data.steps[column].join("\n")
          : `${data.steps[column][0]}\n${shown[row].role} ${shown[row].name} = ${valueOf(shown[row], column)}`,
      choose: (cell) => {
        if (cell) page.go(cell[0]);
        if (shown[cell?.[1]]?.kind) page.select(shown[cell[1]]);
      },
      decorate: (layer, grid) => {
        const every = spacing(grid.view.scale[0], 8 + LETTER * String(data.firstCycle + data.steps.length).length);
        for (const column of grid.columns) {
          const [x, cycle] = [grid.view.x(column + 0.5), data.firstCycle + column];
          if (cycle % every === 0) svg(layer, "text", { x, y: 10, class: "caption middle" }, cycle);
          for (const row of grid.rows.filter((row) => wrong(column, row))) {
            svg(layer, "rect", { ...grid.box(column, column + 1, row, row + 1), class: "mark first" });
          }
        }
        svg(layer, "rect", { ...grid.box(state.step, state.step + 1, 0, shown.length), rx: 2, class: "mark" });
      },
    });
    this.view = this.grid.view;
    this.view.buttons(heading);
    this.view.zoom = this.view.zoomFor(11, 1);
  }
}
