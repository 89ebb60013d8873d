"""Direct evaluation, the oracle for everything else. A signal is one Python integer with a bit for each input."""

from collections.abc import Sequence
from functools import reduce
from operator import and_, or_, xor

import numpy as np
from numpy.typing import ArrayLike, NDArray

from circuits.circuit import Circuit, Cover, Op
from pausecomp.basics.errors import InputError

BATCH = 1 << 16
LIVE_BITS = 1 << 32  # a bound on vertices × batch, and so on memory


def evaluate(circuit: Circuit, inputs: ArrayLike) -> NDArray[np.bool_]:
    """The outputs, (batch, outputs), on a 0/1 array of shape (batch, inputs)."""
    return evaluate_literals(circuit, inputs, circuit.outputs)


def evaluate_signals(circuit: Circuit, inputs: ArrayLike) -> NDArray[np.bool_]:
    """The value of every vertex: (batch, vertices)."""
    return evaluate_literals(circuit, inputs, 2 * np.arange(len(circuit.ops)))


def evaluate_literals(circuit: Circuit, inputs: ArrayLike, literals: NDArray[np.integer]) -> NDArray[np.bool_]:
    """The values of chosen literals: (batch, literals)."""
    bits = np.asarray(inputs)
    if (
        bits.ndim != 2
        or bits.shape[1] != circuit.num_inputs
        or (bits.dtype != bool and not np.isin(bits, (0, 1)).all())
    ):
        raise InputError(f"inputs must be a 0/1 array of shape (batch, {circuit.num_inputs})")
    result = np.empty((len(literals), len(bits)), dtype=bool)
    step = max(64, min(BATCH, LIVE_BITS // max(len(circuit.ops), 1)))
    for start in range(0, len(bits), step):
        batch = bits[start : start + step].astype(bool, copy=False)
        words = _run(circuit, pack(batch.T), len(batch), literals)
        result[:, start : start + step] = unpack(words, len(batch))
    return result.T


def pack(rows: NDArray[np.bool_]) -> list[int]:
    """One integer for each row, whose bit k is the row's entry k."""
    packed = np.packbits(np.ascontiguousarray(rows), axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in packed]


def unpack(words: Sequence[int], lanes: int) -> NDArray[np.bool_]:
    """The inverse of `pack`: (words, lanes)."""
    size = (lanes + 7) // 8
    packed = np.frombuffer(b"".join([word.to_bytes(size, "little") for word in words]), dtype=np.uint8)
    return np.unpackbits(packed.reshape(len(words), size), axis=1, count=lanes, bitorder="little").view(bool)


def _run(circuit: Circuit, inputs: list[int], lanes: int, wanted: NDArray[np.integer]) -> list[int]:
    ones = (1 << lanes) - 1
    values = inputs + [0] * circuit.num_gates
    fanins, offsets, ops = circuit.fanins.tolist(), circuit.offsets.tolist(), circuit.ops.tolist()
    # Dropping a signal after its last reader keeps the working set in the cache.
    last_reader = np.zeros(len(ops), dtype=np.int64)
    np.maximum.at(last_reader, circuit.fanins >> 1, np.repeat(np.arange(len(ops)), np.diff(circuit.offsets)))
    last_reader[wanted >> 1] = len(ops)
    last = last_reader.tolist()
    for vertex in range(len(inputs), len(ops)):
        literals = fanins[offsets[vertex] : offsets[vertex + 1]]
        args = [values[literal >> 1] ^ ones if literal & 1 else values[literal >> 1] for literal in literals]
        op = ops[vertex]
        if op in _FOLDS:
            fold, negated = _FOLDS[op]
            value = reduce(fold, args) if args else ones * (fold is and_)
            values[vertex] = value ^ ones if negated else value
        elif op == Op.COVER:
            values[vertex] = _cover(circuit.covers[circuit.params[vertex]], args, ones)
        else:
            weights = circuit.weights[circuit.wires(vertex)].tolist()
            values[vertex] = _threshold(weights, int(circuit.params[vertex]), args, ones)
        for literal in literals:
            if last[literal >> 1] == vertex:
                values[literal >> 1] = 0
    return [values[literal >> 1] ^ ones * (literal & 1) for literal in wanted.tolist()]


_FOLDS = {
    Op.FALSE: (or_, False),
    Op.TRUE: (or_, True),
    Op.BUF: (or_, False),
    Op.NOT: (or_, True),
    Op.AND: (and_, False),
    Op.NAND: (and_, True),
    Op.OR: (or_, False),
    Op.NOR: (or_, True),
    Op.XOR: (xor, False),
    Op.XNOR: (xor, True),
}


def _cover(cover: Cover, args: list[int], ones: int) -> int:
    matched = 0
    for cube in cover.cubes:
        match = ones
        for symbol, arg in zip(cube, args, strict=True):
            if symbol != "-":
                match &= arg if symbol == "1" else arg ^ ones
        matched |= match
    return matched if cover.value else matched ^ ones


def _threshold(weights: list[int], threshold: int, args: list[int], ones: int) -> int:
    """Add into a binary counter, one integer per digit, that starts at 2^top − threshold: digit `top` is the answer."""
    threshold -= sum(weight for weight in weights if weight < 0)  # −w·x = w·(1 − x) − w
    total = sum(map(abs, weights))
    if not 0 < threshold <= total:
        return ones * (threshold <= 0)
    top = total.bit_length()
    start = (1 << top) - threshold
    digits = [ones * (start >> place & 1) for place in range(top + 1)]
    for weight, arg in zip(weights, args, strict=True):
        if weight < 0:
            weight, arg = -weight, arg ^ ones
        for place in range(weight.bit_length()):
            carry = arg if weight >> place & 1 else 0
            while carry:
                digits[place], carry = digits[place] ^ carry, digits[place] & carry
                place += 1
    return digits[top]
