"""Write BLIF: every gate is a cover, and a negated fan-in flips its column."""

import re
from collections.abc import Iterator, Sequence

from circuits.circuit import Circuit, Cover, Op
from circuits.formats.writers.gates import encoded, gates, prepare
from circuits.formats.writers.spelling import ABC_CONSTANT, Rules, SignalNames

_RULES = Rules(re.compile(rf"[\s#]|\\$|{ABC_CONSTANT}"))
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


def write(circuit: Circuit) -> bytes:
    circuit = prepare(circuit, (Op.THRESHOLD, Op.XOR, Op.XNOR))
    spelling = SignalNames(circuit, _RULES)
    signals = spelling.signals
    lines = [f".model {spelling.title}", " ".join([".inputs", *signals[: circuit.num_inputs]])]
    lines.append(" ".join([".outputs", *spelling.outputs]))
    for vertex, op, fanins in gates(circuit):
        if op in _CUBES:
            symbol, value = _CUBES[op]
            cover = Cover((symbol * len(fanins),), value)
        else:
            cover = circuit.covers[circuit.params[vertex]] if op == Op.COVER else _COVERS[op]
        lines += _names(signals[vertex], cover, fanins, signals)
    for name, literal in spelling.aliases:
        lines += _names(name, _COVERS[Op.BUF], (literal,), signals)
    return encoded([*lines, ".end"])


def _names(name: str, cover: Cover, fanins: Sequence[int], signals: list[str]) -> Iterator[str]:
    yield " ".join([".names", *[signals[literal >> 1] for literal in fanins], name])
    for cube in cover.cubes:
        row = [_FLIPPED[symbol] if literal & 1 else symbol for symbol, literal in zip(cube, fanins, strict=True)]
        yield f"{''.join(row)} {cover.value:d}"
