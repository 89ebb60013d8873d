"""Layered and random families, built as networkx graphs. Gate i of layer d, counted from 1, is named `g{d}_{i}`."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from circuits.circuit import Circuit
from circuits.families.common import power
from circuits.graphs import from_networkx
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit

Edges = dict[str, dict[str, Any]]  # a gate's fan-ins, with the attributes of each edge


class _Layers:
    """A graph that grows a layer at a time. Its last layer is the output."""

    def __init__(self, name: str, inputs: int, size: int) -> None:
        check_limit("gates", size, name)
        import networkx as nx

        self._graph: nx.DiGraph = nx.DiGraph(name=name)
        self._depth = 0
        self._chance_of_1: dict[str, float] = {}  # of the last random layer, as if fan-ins were independent
        self.last = [f"x[{bit}]" for bit in range(inputs)]
        self._graph.add_nodes_from(self.last)

    def add(self, op: str, gates: Sequence[Edges], thresholds: Sequence[int] = ()) -> None:
        self._depth += 1
        self.last = [f"g{self._depth}_{index}" for index in range(len(gates))]
        self._graph.add_nodes_from(self.last, op=op)
        for node, edges in zip(self.last, gates, strict=True):
            self._graph.add_edges_from((source, node, edge) for source, edge in edges.items())
        for node, threshold in zip(self.last, thresholds, strict=False):
            self._graph.nodes[node]["threshold"] = threshold

    def add_blocks(self, op: str, width: int) -> None:
        blocks = (self.last[first : first + width] for first in range(0, len(self.last), width))
        self.add(op, [{source: {} for source in block} for block in blocks])

    def add_random(self, op: str, count: int, fanin: int, rng: random.Random) -> None:
        """With fair signs, gates turn constant within a few layers. So the more surely a fan-in has one value, the
        more likely it gets the sign under which that value does not decide the gate. For an input that is fair.
        """
        gates: list[Edges] = []
        chances = []
        for _ in range(count):
            sources = {source: self._chance_of_1.get(source, 0.5) for source in self.sample(fanin, rng)}
            drawn = {source: rng.random() < chance for source, chance in sources.items()}
            gates.append({source: {"negated": value != (op == "and")} for source, value in drawn.items()})
            as_drawn = math.prod(chance if drawn[source] else 1 - chance for source, chance in sources.items())
            chances.append(as_drawn if op == "and" else 1 - as_drawn)
        self.add(op, gates)
        self._chance_of_1 = dict(zip(self.last, chances, strict=True))

    def sample(self, fanin: int, rng: random.Random) -> list[str]:
        return rng.sample(self.last, min(fanin, len(self.last)))

    def build(self, bus: bool = False) -> Circuit:
        self._graph.graph["outputs"] = {f"y[{bit}]" if bus else "y": node for bit, node in enumerate(self.last)}
        return from_networkx(self._graph)


def tribes(n: int, width: int | None = None) -> Circuit:
    """The default width makes both outputs about equally likely: n = 2^width · ln 2."""
    width = width or round(math.log2(n) - math.log2(math.log(2)))
    layers = _Layers(f"tribes:{n},{width}", n * width, n * width + n + 1)
    layers.add_blocks("and", width)
    layers.add_blocks("or", n)
    return layers.build()


def sipser(n: int, depth: int = 3) -> Circuit:
    size = depth + 1 if n == 1 else (power(n, depth + 1) - 1) // (n - 1)
    layers = _Layers(f"sipser:{n},{depth}", power(n, depth), size)
    for level in range(depth):
        layers.add_blocks(("and", "or")[level % 2], n)
    return layers.build()


def dnf(n: int, k: int = 3, terms: int | None = None, seed: int = 0) -> Circuit:
    return _two_levels("dnf", ("and", "or"), n, k, terms or n, seed)


def cnf(n: int, k: int = 3, clauses: int | None = None, seed: int = 0) -> Circuit:
    return _two_levels("cnf", ("or", "and"), n, k, clauses or n, seed)


def _two_levels(family: str, ops: tuple[str, str], n: int, k: int, count: int, seed: int) -> Circuit:
    layers = _Layers(f"{family}:{n},{k},{count},{seed}", n, count + max(count * min(k, n), n + 1))
    layers.add_random(ops[0], count, k, random.Random(seed))
    layers.add_blocks(ops[1], count)
    return layers.build()


def random_ac0(n: int, depth: int = 3, size: int | None = None, fanin: int = 3, seed: int = 0) -> Circuit:
    layers, widths = _random_layers("random-ac0", n, depth, size, fanin, seed)
    rng = random.Random(seed)
    for level, width in enumerate(widths):
        layers.add_random(("and", "or")[level % 2], width, fanin, rng)
    return layers.build(bus=True)


def random_tc0(
    n: int,
    depth: int = 3,
    size: int | None = None,
    fanin: int = 7,
    weight: int = 3,
    seed: int = 0,
) -> Circuit:
    """Each threshold is just above the middle of its sum's range, so deep layers do not become constant."""
    layers, widths = _random_layers("random-tc0", n, depth, size, fanin, seed)
    rng = random.Random(seed)
    for width in widths:
        picks = (layers.sample(fanin, rng) for _ in range(width))
        gates = [
            {source: {"weight": rng.choice((-1, 1)) * rng.randint(1, weight)} for source in pick} for pick in picks
        ]
        layers.add("threshold", gates, [sum(edge["weight"] for edge in gate.values()) // 2 + 1 for gate in gates])
    circuit = layers.build(bus=True)
    return replace(circuit, name=f"{circuit.name},weight={weight}")


def _random_layers(
    family: str, n: int, depth: int, size: int | None, fanin: int, seed: int
) -> tuple[_Layers, list[int]]:
    """The inputs, and how many of the `size` gates go in each layer."""
    size = size or n * depth
    if size < depth:
        raise InputError(f"{family}: {size} gates cannot fill {depth} layers; raise size or lower depth")
    width, extra = divmod(size, depth)
    wires = size * min(fanin, max(n, width + bool(extra)))
    name = f"{family}:{n},depth={depth},size={size},fanin={fanin},seed={seed}"
    layers = _Layers(name, n, max(wires, n + size))
    return layers, [width + (level < extra) for level in range(depth)]
