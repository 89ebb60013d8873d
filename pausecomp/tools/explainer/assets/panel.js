// Beside the circuit: the search, and below it the matches, the selected node, or the ports.

const MOST_LISTED = 160;
const ROLES = ["output", "input", "latch", "next state"];

// Whole names come first, then beginnings, then the rest; among equals, outputs come before inputs and gates.
function matches(query) {
  const wanted = query.toLowerCase();
  const closeness = (name) => {
    const lower = name.toLowerCase();
    return (name === query) + (lower === wanted) + lower.startsWith(wanted) + lower.includes(wanted);
  };
  const rank = (node) => 4 * closeness(node.name) + ["alias", "gate", "input", "output"].indexOf(node.kind);
  return [...nodes, ...aliases].filter((node) => closeness(node.name)).sort((a, b) => rank(b) - rank(a));
}

class Panel {
  constructor(parent) {
    const box = html(parent, "aside");
    const attributes = { placeholder: "Find a signal by name  ( / )", "aria-label": "Find a signal by name" };
    this.search = html(box, "input", { id: "search", type: "search", autocomplete: "off", ...attributes });
    this.body = html(box, "div", { id: "detail", tabindex: -1 });
    this.search.addEventListener("input", () => this.build());
    this.search.addEventListener("keydown", (event) => {
      const [best] = this.query() ? matches(this.query()) : [];
      if (event.key === "Enter" && best) page.select(best);
    });
    box.addEventListener("keydown", (event) => {
      const stops = [this.search, ...this.body.querySelectorAll("button")];
      const [across, down] = ARROWS[event.key] ?? [0, 0];
      const by = down || (event.target !== this.search && across);
      if (!by) return;
      stops[Math.max(stops.indexOf(event.target), 0) + by]?.focus();
      event.preventDefault();
    });
  }

  query = () => this.search.value.trim();

  // After a change of the selection or the search. The focus stays in the panel if it was there.
  build() {
    const focused = this.body.contains(document.activeElement);
    this.body.replaceChildren();
    this.updates = [];
    if (this.query()) this.listMatches();
    else if (state.selected) this.inspect(state.selected, state.alias);
    else for (const role of ROLES) this.list(counted(ofRole(role).length, role), ofRole(role));
    this.body.scrollTop = 0;
    if (focused) this.body.focus();
    this.show();
  }

  show() {
    for (const update of this.updates) update();
  }

  list(heading, listed, prefix = () => "") {
    if (!listed.length) return;
    html(this.body, "h3", {}, heading);
    const chips = html(this.body, "div", { class: "chips" });
    listed.slice(0, MOST_LISTED).forEach((node, k) => {
      const bit = html(null, "span");
      const stop = { tabindex: k ? -1 : 0 }; // Tab passes a list at once, and the arrows move within it
      const item = html(chips, "div", {}, prefix(k));
      const chip = button(item, stop, () => page.select(node), abbreviate(node.name, 24), bit);
      this.updates.push(() => {
        bit.textContent = bitOf(node) ?? "?";
        const label = `${node.kind} ${node.name}: ${bitOf(node) ?? "pending"}`;
        set(chip, { class: classes(styleOf(node), isWrong(node) && "wrong"), "aria-label": label });
      });
    });
    if (listed.length > MOST_LISTED) html(chips, "p", {}, `and ${listed.length - MOST_LISTED} more; search for them`);
  }

  listMatches() {
    const found = matches(this.query());
    for (const kind of new Set(found.map((node) => node.kind))) {
      this.list(counted(ofKind(kind, found).length, kind), ofKind(kind, found));
    }
    const missing = ["nothing here has that name", ...data.notes].map(sentence).join(" ");
    html(this.body, "p", {}, found.length ? "Enter selects the first." : missing);
  }

  headline(node) {
    const value = html(null, "span");
    html(this.body, "div", { class: "title", role: "status" }, html(null, "b", {}, node.name), " = ", value);
    this.updates.push(() => (set(value, { class: isWrong(node) ? "wrong" : "" }).textContent = valueOf(node)));
  }

  inspect(node, alias) {
    if (alias) {
      this.headline(alias);
      html(this.body, "p", {}, `It has no gate of its own. It is ${alias.negated ? "the negation of" : "the same as"}`);
    }
    this.headline(node);
    html(this.body, "p", {}, [title(node), ...facts(node)].join(" · "));
    const sizes = ["gate", "input"].map((kind) => counted(ofKind(kind, state.cone).length, kind));
    const cut = [...state.cone].some((one) => one.hidden);
    const cone = cut
      ? `Its cone goes on beyond this page, which has ${sizes.filter((size) => size[0] !== "0").join(" and ")} of it.`
      : `Its cone has ${sizes.join(" and ")}.`;
    if (node.reads.length) html(this.body, "p", { id: "cone" }, cone);
    const actions = html(this.body, "div", { class: "actions" });
    button(actions, {}, () => [picture, stream].forEach((part) => part.zoomOn(node)), "Zoom to it");
    button(actions, {}, () => picture.fit([...state.cone]), "Fit cone");
    if (node.due < data.steps.length && !isClocked)
      button(actions, {}, () => page.go(node.due), `Its ${data.stepsBy.toLowerCase()}`);
    button(actions, {}, () => page.select(null), "Clear");
    const marks = node.reads.map(({ weight, negated }) => `${weight > 1 ? `${weight}×` : ""}${negated ? "not " : ""}`);
    const sources = node.reads.map((wire) => wire.from);
    this.list("Reads", sources, (k) => marks[k]);
    this.list("Read by", [...new Set(node.readers.map((wire) => wire.to))]);
  }
}
