"""Draw a circuit for Graphviz. Nodes are numbered, so names appear only inside quoted labels."""

from circuits.circuit import Circuit, Op
from circuits.formats.writers.gates import encoded, gates, prepare

_SHOWN_CUBES = 8
_LONGEST_LINE = 200  # Graphviz refuses very long strings
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "<": "&lt;", ">": "&gt;"})


def write(circuit: Circuit) -> bytes:
    circuit = prepare(circuit, ())
    lines = [f"digraph {_label(circuit.name)} {{", "  rankdir=LR;", "  node [shape=box];"]
    lines += [f"  v{vertex} [label={_label(name)}, shape=ellipse];" for vertex, name in enumerate(circuit.input_names)]
    for vertex, op, fanins in gates(circuit):
        lines.append(f"  v{vertex} [label={_label(circuit.names[vertex], *_function(circuit, vertex, op))}];")
        weights = circuit.weights[circuit.wires(vertex)].tolist()
        for column, (literal, weight) in enumerate(zip(fanins, weights, strict=True), 1):
            note = f"#{column}" if op == Op.COVER else "" if weight == 1 else str(weight)
            lines.append(_edge(literal, f"v{vertex}", note))
    for position, (name, literal) in enumerate(zip(circuit.output_names, circuit.outputs.tolist(), strict=True)):
        lines.append(f"  o{position} [label={_label(name)}, shape=ellipse, peripheries=2];")
        lines.append(_edge(literal, f"o{position}", ""))
    return encoded([*lines, "}"])


def _function(circuit: Circuit, vertex: int, op: int) -> list[str]:
    if op == Op.THRESHOLD:
        return [f"≥ {circuit.params[vertex]}"]
    if op != Op.COVER:
        return [Op(op).name]
    cover = circuit.covers[circuit.params[vertex]]
    rows = [f"{cube} {cover.value:d}" for cube in cover.cubes[:_SHOWN_CUBES]]
    return [*rows, f"... {len(cover.cubes):,} cubes"] if len(cover.cubes) > _SHOWN_CUBES else rows


def _edge(literal: int, head: str, note: str) -> str:
    attributes = ["arrowhead=odot"] * (literal & 1) + ([f"label={_label(note)}"] if note else [])
    return f"  v{literal >> 1} -> {head}" + (f" [{', '.join(attributes)}];" if attributes else ";")


def _label(*lines: str) -> str:
    shown = (line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "..." for line in lines if line)
    printable = ("".join(symbol if symbol.isprintable() else repr(symbol)[1:-1] for symbol in line) for line in shown)
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in printable) + '"'
