// A circuit's inputs, gates and outputs: their values at each step, their cones, and what there is to say of them.

const { nodes } = data;
nodes.forEach((node, index) => Object.assign(node, { index, readers: [] }));
for (const node of nodes) {
  node.reads = node.reads.map(([from, negated, weight]) => ({ from: nodes[from], to: node, negated, weight }));
  for (const wire of node.reads) wire.from.readers.push(wire);
}
// An alias is a signal of the source that was folded into a node, whose value it has or whose negation.
const aliases = nodes.flatMap((node) => {
  node.aliases = (node.aliases ?? []).map(([name, negated, expected]) => {
    const history = node.history.map(([step, bit]) => [step, bit === null ? null : bit ^ negated]);
    return { name, negated, expected, history, due: node.due, kind: "alias", of: node };
  });
  return node.aliases;
});
learnNames([...nodes, ...aliases, ...(data.stays ?? [])].map(({ name }) => name));
const ofKind = (kind, among = nodes) =>
  [...among].filter((node) => node.kind === kind).sort((a, b) => (a.port ?? 0) - (b.port ?? 0));
// In a clocked design, some inputs have the role of a latch, and some outputs that of its next state.
const ofRole = (role) => [...ofKind("input"), ...ofKind("output")].filter((node) => (node.role ?? node.kind) === role);
const isClocked = "firstCycle" in data;
const firstWrong = nodes.find((node) => node.first) ?? null;

// `history` has [step, bit] for each change. The bit is null while the node is pending.
// `expected` has the same form, and is empty if the source does not tell.
const at = (history, now) => history.findLast(([step]) => step <= now)?.[1] ?? null;
const bitOf = (node, step = state.step) => at(node.history, step);
const styleOf = (node) => ["off", "on"][bitOf(node)] ?? "pending";
const isWrong = (node, step = state.step) =>
  step >= node.due && node.expected.length > 0 && bitOf(node, step) !== at(node.expected, step);

// The nodes that the model is working on: those that are due next.
const dues = [...new Set(nodes.map((node) => node.due))].sort((a, b) => a - b);
const nextDue = () => (state.step ? dues.find((due) => due >= state.step) : null);

function coneOf(tip) {
  const cone = new Set([tip]);
  for (const node of cone) for (const { from } of node.reads) cone.add(from);
  return cone;
}

function title(node) {
  return node.kind === "gate" ? `${node.gate} gate at level ${node.level}` : (node.role ?? node.kind);
}

function valueOf(node, step = state.step) {
  return `${bitOf(node, step) ?? "pending"}${node.expected.length ? `, expected ${at(node.expected, step)}` : ""}`;
}

const WRITTEN = { COVER: "a sum of products (COVER)", THRESHOLD: "a threshold gate" };

const equation = (alias) => `${alias.name} is ${alias.negated ? "its negation" : "the same"}`;

function facts(node) {
  return [
    node.formula && `computes ${node.formula}`,
    node.written && node.written !== node.gate && `${WRITTEN[node.written] ?? node.written} in the source`,
    node.dual && `by De Morgan's law, the model computes it as ${node.dual} with every wire negated`,
    node.serves && `added by the compiler, as a part of ${node.serves}`,
    node.where,
    node.strays && "in this run it does not follow its inputs",
    node.aliases.length && shorten(node.aliases.map(equation).join(", "), 160),
    node.hidden && `${counted(node.hidden, "more wire")} not on this page`,
  ].filter(Boolean);
}

const described = (node) => [`${node.name} = ${valueOf(node)}`, title(node), ...facts(node)].join("\n");
