"""Reads a `Circuit` into a graph, each gate by its definition."""

from collections.abc import Callable, Sequence

from circuits import Circuit, Cover, Op
from pausecomp.equivalence.graph import FALSE, Graph, HashedGate, normal_form

Substitute = Callable[[int, Sequence[int], HashedGate | None, str], int]
"""Given a literal just built and the literals it was built from, returns a literal of the same function.

For a threshold it is also given an equal gate that is not simplified by what the graph knows of the fan-ins.
The last argument is the label of the vertex, or "" for a part of one.
"""

WHOLE_COVER = 8  # a cover with more fan-ins is offered for substitution cube by cube


def load(graph: Graph, circuit: Circuit, substitute: Substitute) -> list[int]:
    """Add the gates that the circuit's outputs need, and return the outputs."""
    fanins, weights, offsets = circuit.fanins.tolist(), circuit.weights.tolist(), circuit.offsets.tolist()
    ops, params, outputs = circuit.ops.tolist(), circuit.params.tolist(), circuit.outputs.tolist()
    needed = {literal >> 1 for literal in outputs}
    for vertex in reversed(range(len(ops))):
        if vertex in needed:
            needed.update([literal >> 1 for literal in fanins[offsets[vertex] : offsets[vertex + 1]]])
    image = [2 * node for node in graph.inputs] + [FALSE] * circuit.num_gates
    for vertex in sorted(needed - set(range(circuit.num_inputs))):
        wires, op = slice(offsets[vertex], offsets[vertex + 1]), ops[vertex]
        label = circuit.label(vertex)
        args = [image[literal >> 1] ^ (literal & 1) for literal in fanins[wires]]
        if op in _SIMPLE:
            build, negated = _SIMPLE[op]
            image[vertex] = substitute(build(graph, args), args, None, label) ^ negated
        elif op == Op.COVER:
            image[vertex] = _cover(graph, circuit.covers[params[vertex]], args, substitute, label)
        elif len(args) <= WHOLE_COVER:
            image[vertex] = substitute(graph.threshold(args, weights[wires], params[vertex]), args, None, label)
        else:
            # In a graph, literals 0 and 1 are the constants.
            gate, negated = normal_form([literal + 2 for literal in fanins[wires]], weights[wires], params[vertex])
            gate = gate._replace(fanins=tuple(image[(literal >> 1) - 1] ^ (literal & 1) for literal in gate.fanins))
            image[vertex] = substitute(graph.threshold(*gate), gate.fanins, gate, label) ^ negated
    return [image[literal >> 1] ^ (literal & 1) for literal in outputs]


def _cover(graph: Graph, cover: Cover, args: list[int], substitute: Substitute, label: str) -> int:
    cubes = [[arg ^ (s == "0") for s, arg in zip(cube, args, strict=True) if s != "-"] for cube in cover.cubes]
    products = [graph.and_(cube) for cube in cubes]
    if len(args) > WHOLE_COVER:
        args = products = [substitute(product, cube, None, "") for product, cube in zip(products, cubes, strict=True)]
    return substitute(graph.or_(products), args, None, label) ^ (not cover.value)


_SIMPLE: dict[int, tuple[Callable[[Graph, list[int]], int], int]] = {
    Op.FALSE: (Graph.or_, 0),
    Op.TRUE: (Graph.or_, 1),
    Op.BUF: (Graph.or_, 0),
    Op.NOT: (Graph.or_, 1),
    Op.AND: (Graph.and_, 0),
    Op.NAND: (Graph.and_, 1),
    Op.OR: (Graph.or_, 0),
    Op.NOR: (Graph.or_, 1),
    Op.XOR: (Graph.xor, 0),
    Op.XNOR: (Graph.xor, 1),
}
