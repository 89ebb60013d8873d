"""Write BLIF: every gate is a cover, and a negated fan-in flips its column."""

import re
from collections.abc import Sequence
from functools import cache

from circuits.circuit import Circuit, Cover, Latch, Op
from circuits.formats.writers.gates import encoded, gates, prepare
from circuits.formats.writers.spelling import ABC_CONSTANT, NameRules, SignalNames

Fanin = tuple[str, int]  # a signal, and 1 if it is negated

_RULES = NameRules(re.compile(rf"[\s#]|\\$|{ABC_CONSTANT}"))
_WIDEST = 12  # Yosys makes a lookup table of each cover, and refuses more fan-ins
_FLIPPED = {"0": "1", "1": "0", "-": "-"}
_COVERS: dict[int, Cover] = {
    Op.FALSE: Cover(()),
    Op.TRUE: Cover(("",)),
    Op.BUF: Cover(("1",)),
    Op.NOT: Cover(("0",)),
    Op.XOR: Cover(("01", "10")),
    Op.XNOR: Cover(("00", "11")),
}
# At any fan-in these are one cube: its symbol, and the gate's value there.
_CUBES: dict[int, tuple[str, bool]] = {
    Op.AND: ("1", True),
    Op.NAND: ("1", False),
    Op.OR: ("0", False),
    Op.NOR: ("0", True),
}


def write(circuit: Circuit, latches: Sequence[Latch]) -> bytes:
    circuit = prepare(circuit, (Op.THRESHOLD, Op.XOR, Op.XNOR))
    spelling = SignalNames(circuit, _RULES, latches)
    signals = spelling.signals
    lines = [f".model {spelling.title}", " ".join([".inputs", *spelling.inputs])]
    lines.append(" ".join([".outputs", *spelling.outputs]))
    trigger = f"{latches[0].trigger} {spelling.clock} " if spelling.clock else ""
    lines += [f".latch {following} {state} {trigger}{initial}" for state, following, initial in spelling.latches]

    def cover_of(op: int, param: int, width: int) -> Cover:
        if op in _CUBES:
            return Cover((_CUBES[op][0] * width,), _CUBES[op][1])
        return circuit.covers[param] if op == Op.COVER else _COVERS[op]

    @cache
    def rows_of(op: int, param: int, *negations: int) -> str:
        return _rows(cover_of(op, param, len(negations)), negations)

    params = circuit.params.data
    for vertex, op, fanins in gates(circuit):
        names, negations = [signals[literal >> 1] for literal in fanins], [literal & 1 for literal in fanins]
        if len(names) <= _WIDEST:
            lines.append(" ".join([".names", *names, signals[vertex]]) + rows_of(op, params[vertex], *negations))
        else:
            cover = cover_of(op, params[vertex], len(names))
            lines += _narrow(signals[vertex], cover, list(zip(names, negations, strict=True)), spelling)
    for name, literal in spelling.aliases:
        lines.append(_names(name, _COVERS[Op.BUF], [(signals[literal >> 1], literal & 1)]))
    return encoded([*lines, ".end"])


def _narrow(name: str, cover: Cover, fanins: Sequence[Fanin], spelling: SignalNames) -> list[str]:
    """A cover that is too wide becomes a tree of ANDs for each cube, and one that says that none matches."""
    lines: list[str] = []

    def conjunction(target: str, factors: list[Fanin], value: bool) -> str:
        while len(factors) > _WIDEST:
            groups = [factors[start : start + _WIDEST] for start in range(0, len(factors), _WIDEST)]
            factors = [(conjunction(spelling.fresh(name), group, True), 0) for group in groups]
        lines.append(_names(target, Cover(("1" * len(factors),), value), factors))
        return target

    cubes = [
        [
            (signal, negated ^ (symbol == "0"))
            for symbol, (signal, negated) in zip(cube, fanins, strict=True)
            if symbol != "-"
        ]
        for cube in cover.cubes
    ]
    if len(cubes) == 1:
        conjunction(name, cubes[0], cover.value)
    else:
        conjunction(name, [(conjunction(spelling.fresh(name), cube, True), 1) for cube in cubes], not cover.value)
    return lines


def _names(name: str, cover: Cover, fanins: Sequence[Fanin]) -> str:
    header = " ".join([".names", *[signal for signal, _ in fanins], name])
    return header + _rows(cover, [negated for _, negated in fanins])


def _rows(cover: Cover, negations: Sequence[int]) -> str:
    """Each after a line break."""
    cubes = (zip(cube, negations, strict=True) for cube in cover.cubes)
    rows = ("".join(_FLIPPED[symbol] if negated else symbol for symbol, negated in cube) for cube in cubes)
    return "".join(f"\n{row} {cover.value:d}" for row in rows)
