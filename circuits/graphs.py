"""Circuits as networkx graphs: a node for each signal and an edge for each wire, from fan-in to gate.

| on    | attributes                                                                          |
|-------|-------------------------------------------------------------------------------------|
| node  | `op`; `threshold`; a cover's `cubes` and `value`; `name`, where it is not the node  |
| edge  | `negated`; `weight`, into a threshold; `index`, its place among the gate's fan-ins  |
| graph | `name`; `inputs`, a list of nodes; `outputs`, a list of {`name`, `node`, `negated`} |
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from circuits.assembler import Assembler
from circuits.circuit import Circuit, Cover, Op
from pausecomp.basics.errors import InputError

if TYPE_CHECKING:
    import networkx as nx

_FANINS = {Op.INPUT: 0, Op.FALSE: 0, Op.TRUE: 0, Op.BUF: 1, Op.NOT: 1}
_OPS = ", ".join(op.name.lower() for op in Op)


def to_networkx(circuit: Circuit) -> nx.MultiDiGraph:
    """The circuit as a graph whose nodes are the signals' names. `from_networkx` gives the same circuit back."""
    import networkx as nx

    if not isinstance(circuit, Circuit):
        raise InputError(f"expected a Circuit, not a {type(circuit).__name__}; pausecomp.read gives one")
    graph: nx.MultiDiGraph = nx.MultiDiGraph(name=circuit.name)
    nodes: list[str] = []
    for vertex, op in enumerate(map(Op, circuit.ops.tolist())):
        node = circuit.label(vertex)
        while node in graph:
            node += f"@{vertex}"
        nodes.append(node)
        graph.add_node(node, **_attributes(circuit, vertex, node))
        wires = zip(
            *(array[circuit.wires(vertex)].tolist() for array in (circuit.fanins, circuit.weights)), strict=True
        )
        for index, (literal, weight) in enumerate(wires):
            weighted = {"weight": weight} if op == Op.THRESHOLD else {}
            graph.add_edge(nodes[literal >> 1], node, index=index, negated=bool(literal & 1), **weighted)
    graph.graph["inputs"] = nodes[: circuit.num_inputs]
    graph.graph["outputs"] = [
        {"name": name, "node": nodes[literal >> 1], "negated": bool(literal & 1)}
        for name, literal in zip(circuit.output_names, circuit.outputs.tolist(), strict=True)
    ]
    return graph


def _attributes(circuit: Circuit, vertex: int, node: str) -> dict[str, Any]:
    op, param = Op(circuit.ops[vertex]), int(circuit.params[vertex])
    attributes: dict[str, Any] = {"op": op.name.lower()}
    if node != circuit.names[vertex]:
        attributes["name"] = circuit.names[vertex]
    if op == Op.THRESHOLD:
        attributes["threshold"] = param
    elif op == Op.COVER:
        attributes.update(cubes=list(circuit.covers[param].cubes), value=circuit.covers[param].value)
    return attributes


def from_networkx(graph: nx.DiGraph) -> Circuit:
    """The circuit that a DiGraph or MultiDiGraph describes. Only a gate's `op` is required.

    A node with no `op` and no incoming edge is an input. By default inputs are in the order of the nodes, fan-ins in
    the order of the edges, and the outputs are the gates that nothing reads. `outputs` may also be a list of nodes,
    or a dict from names to nodes.
    """
    import networkx as nx

    if not isinstance(graph, nx.DiGraph):
        raise InputError(f"expected a networkx DiGraph or MultiDiGraph, not a {type(graph).__name__}")
    ops = {node: _op(graph, node) for node in graph}
    names = _names(graph)
    assembler = Assembler(str(graph.name) or "circuit")
    literals = {node: assembler.input(names[node]) for node in _inputs(graph, ops)}
    for node in _in_order(graph):
        if node not in literals:
            literals[node] = _gate(assembler, graph, node, ops[node], names[node], literals)
    for port in _outputs(graph, ops):
        node = port.get("node")
        if node not in graph:
            raise InputError(f"the output {node!r} is not a node of the graph; correct graph.graph['outputs']")
        negated = _flag(port.get("negated", False), f"`negated` of the output {node!r}")
        assembler.output(str(port.get("name") or names[node] or node), literals[node] ^ negated)
    return assembler.build()


def _op(graph: nx.DiGraph, node: Hashable) -> Op:
    given, fanins = graph.nodes[node].get("op"), graph.in_degree(node)
    if given is None and fanins:
        raise InputError(f"the node {node!r} has incoming edges but no attribute `op`; set it to one of {_OPS}")
    op = Op.INPUT if given is None else given if isinstance(given, Op) else Op.__members__.get(str(given).upper())
    if op is None:
        raise InputError(f"the node {node!r} has the unknown op {given!r}; use one of {_OPS}")
    if _FANINS.get(op, fanins) != fanins:
        raise InputError(f"the {op.name.lower()} node {node!r} has {fanins} incoming edges; give it {_FANINS[op]}")
    return op


def _names(graph: nx.DiGraph) -> dict[Hashable, str]:
    for name, count in Counter(str(node) for node, data in graph.nodes.items() if "name" not in data).items():
        if count > 1:
            raise InputError(f"{count} nodes would be named {name!r}; tell them apart with the attribute `name`")
    return {node: str(data.get("name", node)) for node, data in graph.nodes.items()}


def _inputs(graph: nx.DiGraph, ops: Mapping[Hashable, Op]) -> list[Hashable]:
    found = [node for node, op in ops.items() if op == Op.INPUT]
    listed = _list(graph.graph.get("inputs", found), "graph.graph['inputs']")
    for node in listed:
        if node not in graph or ops[node] != Op.INPUT:
            raise InputError(f"graph.graph['inputs'] lists {node!r}, which is not an input node; remove it")
    counts = Counter(listed)
    for node in found:
        if counts[node] != 1:
            raise InputError(f"graph.graph['inputs'] lists the input {node!r} {counts[node]} times; list it once")
    return listed


def _outputs(graph: nx.DiGraph, ops: Mapping[Hashable, Op]) -> list[Mapping[str, Any]]:
    if "outputs" not in graph.graph:
        sinks = [node for node, op in ops.items() if op != Op.INPUT and not graph.out_degree(node)]
        if not sinks:
            raise InputError("the graph has no gate to serve as an output; list nodes in graph.graph['outputs']")
        return [{"node": node} for node in sinks]
    given = graph.graph["outputs"]
    if isinstance(given, Mapping):
        return [{"name": str(name), "node": node} for name, node in given.items()]
    return [port if isinstance(port, Mapping) else {"node": port} for port in _list(given, "graph.graph['outputs']")]


def _in_order(graph: nx.DiGraph) -> list[Hashable]:
    """A topological order that keeps to the order of the nodes where it can."""
    import networkx as nx

    places = {node: place for place, node in enumerate(graph)}
    try:
        return list(nx.lexicographical_topological_sort(graph, key=places.__getitem__))
    except nx.NetworkXUnfeasible:
        cycle = [repr(edge[0]) for edge in nx.find_cycle(graph)]
        shown = " -> ".join([*cycle[:8], cycle[0] if len(cycle) <= 8 else "..."])
        raise InputError(f"the graph has a cycle, {shown}; a circuit must have none") from None


def _gate(
    assembler: Assembler, graph: nx.DiGraph, node: Hashable, op: Op, name: str, literals: Mapping[Hashable, int]
) -> int:
    data, where = graph.nodes[node], f"an edge into {node!r}"
    edges = [(source, edge) for source, _, edge in graph.in_edges([node], data=True)]
    edges.sort(key=lambda pair: (0, _whole(pair[1]["index"], f"`index` of {where}")) if "index" in pair[1] else (1, 0))
    fanins = [literals[source] ^ _flag(edge.get("negated", False), f"`negated` of {where}") for source, edge in edges]
    weights = [_whole(edge.get("weight", 1), f"`weight` of {where}") for _, edge in edges]
    if op == Op.THRESHOLD:
        return assembler.threshold(fanins, weights, _whole(data.get("threshold"), f"`threshold` of {node!r}"), name)
    if weights.count(1) != len(weights):
        raise InputError(f"{where} has a weight, but only threshold gates take one; remove it, or set op='threshold'")
    if op == Op.COVER:
        cubes = tuple(map(str, _list(data.get("cubes"), f"`cubes` of {node!r}")))
        return assembler.cover(fanins, Cover(cubes, _flag(data.get("value", True), f"`value` of {node!r}")), name)
    return assembler.gate(op, fanins, name)


def _whole(value: Any, what: str) -> int:
    if isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer()):
        return int(value)  # type: ignore[call-overload]
    raise InputError(f"{what} must be an integer, not {value!r}")


def _flag(value: Any, what: str) -> bool:
    if not isinstance(value, Hashable) or value not in (False, True):
        raise InputError(f"{what} must be True or False, not {value!r}")
    return bool(value)


def _list(value: Any, what: str) -> list[Any]:
    if isinstance(value, str | set | frozenset) or not isinstance(value, Iterable):
        raise InputError(f"{what} must be a list, not {value!r}")
    return list(value)
