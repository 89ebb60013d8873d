"""Bring a circuit's gates into the shapes that other tools expect, and walk over them."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from circuits.assembler import Assembler
from circuits.circuit import Circuit, Cover, Op
from circuits.rewrite import expand, normalize
from pausecomp.basics.limits import current, size_limits

_NEGATING = (Op.NAND, Op.NOR, Op.XNOR)
_WIDE = (Op.AND, Op.OR, Op.XOR, *_NEGATING)


def gates(circuit: Circuit) -> Iterator[tuple[int, int, Sequence[int]]]:
    """Each gate's vertex, op and fan-ins."""
    ops, offsets, fanins = circuit.ops.data, circuit.offsets.data, circuit.fanins.data
    for vertex in range(circuit.num_inputs, len(ops)):
        yield vertex, ops[vertex], fanins[offsets[vertex] : offsets[vertex + 1]]


def encoded(lines: Iterable[str]) -> bytes:
    return "\n".join([*lines, ""]).encode()


def prepare(circuit: Circuit, lacking: Collection[Op]) -> Circuit:
    """The circuit without the `lacking` ops, and with each gate under the plainest op that says what it does."""
    is_narrow = np.isin(circuit.ops, _WIDE) & (np.diff(circuit.offsets) < 2)
    if not (is_narrow.any() or (circuit.ops == Op.THRESHOLD).any() or any(map(_is_constant, circuit.covers))):
        return expand(circuit, lacking)
    with size_limits(gates=max(current().gates, circuit.num_wires, len(circuit.ops))):
        target = Assembler(circuit.name)
    for name in circuit.input_names:
        target.input(name)
    for vertex, op, fanins in gates(circuit):
        name = circuit.names[vertex]
        if op == Op.THRESHOLD:
            _threshold(
                target, fanins, circuit.weights[circuit.wires(vertex)].tolist(), int(circuit.params[vertex]), name
            )
        elif op != Op.COVER:
            target.gate(*_plain(op, fanins), name)
        elif not _is_constant(cover := circuit.covers[circuit.params[vertex]]):
            target.cover(fanins, cover, name)
        else:
            target.gate(Op.TRUE if bool(cover.cubes) == cover.value else Op.FALSE, (), name)
    for name, literal in zip(circuit.output_names, circuit.outputs.tolist(), strict=True):
        target.output(name, literal)
    return expand(target.build(), lacking)


def _is_constant(cover: Cover) -> bool:
    return not (cover.cubes and all(cube.strip("-") for cube in cover.cubes))


def _threshold(target: Assembler, fanins: Sequence[int], weights: list[int], threshold: int, name: str) -> None:
    normal = normalize(fanins, weights, threshold)
    if normal.threshold > 1:
        target.threshold(fanins, weights, threshold, name)
    elif 2 * sum(literal & 1 for literal in normal.literals) > len(normal.literals):  # De Morgan saves negations
        target.gate(*_plain(Op.AND if normal.negated else Op.NAND, [literal ^ 1 for literal in normal.literals]), name)
    else:
        target.gate(*_plain(Op.NOR if normal.negated else Op.OR, normal.literals), name)


def _plain(op: int, fanins: Sequence[int]) -> tuple[Op, Sequence[int]]:
    """Other tools want at least two fan-ins in an AND, an OR or an XOR."""
    if op in _WIDE and not fanins:
        return Op.TRUE if op in (Op.AND, Op.NOR, Op.XNOR) else Op.FALSE, ()
    if op in _WIDE and len(fanins) == 1:
        return Op.NOT if op in _NEGATING else Op.BUF, fanins
    return Op(op), fanins
