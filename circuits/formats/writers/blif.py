"""Write BLIF: every gate is a cover, and a negated fan-in flips its column."""

import re
from collections.abc import Iterator, Sequence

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
    for vertex, op, fanins in gates(circuit):
        if op in _CUBES:
            symbol, value = _CUBES[op]
            cover = Cover((symbol * len(fanins),), value)
        else:
            cover = circuit.covers[circuit.params[vertex]] if op == Op.COVER else _COVERS[op]
        lines += _narrow(signals[vertex], cover, [(signals[literal >> 1], literal & 1) for literal in fanins], spelling)
    for name, literal in spelling.aliases:
        lines += _names(name, _COVERS[Op.BUF], [(signals[literal >> 1], literal & 1)])
    return encoded([*lines, ".end"])


def _narrow(name: str, cover: Cover, fanins: Sequence[Fanin], spelling: SignalNames) -> list[str]:
    """A cover that is too wide becomes a tree of ANDs for each cube, and one that says that none matches."""
    if len(fanins) <= _WIDEST:
        return list(_names(name, cover, fanins))
    lines: list[str] = []

    def conjunction(target: str, factors: list[Fanin], value: bool) -> str:
        while len(factors) > _WIDEST:
            groups = [factors[start : start + _WIDEST] for start in range(0, len(factors), _WIDEST)]
            factors = [(conjunction(spelling.fresh(name), group, True), 0) for group in groups]
        lines.extend(_names(target, Cover(("1" * len(factors),), value), factors))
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


def _names(name: str, cover: Cover, fanins: Sequence[Fanin]) -> Iterator[str]:
    yield " ".join([".names", *[signal for signal, _ in fanins], name])
    for cube in cover.cubes:
        row = [_FLIPPED[symbol] if negated else symbol for symbol, (_, negated) in zip(cube, fanins, strict=True)]
        yield f"{''.join(row)} {cover.value:d}"
