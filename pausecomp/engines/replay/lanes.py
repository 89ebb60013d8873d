"""A tape in machine code: each operation on a block of inputs at once, with the batch shared out among threads.

Importing this module imports numba.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from pausecomp.basics.kernels import helper, jit

LANES, MANY_LANES = 1024, 4096  # inputs in a block; a large block hides the wait for the result before
CACHE = 1 << 20  # bytes that the slots of a large block must fit in
TILE = 512  # rows that are packed at a time, to stay in the cache
ALIGNMENT = 64
BUFFERED = 2048  # slots for the inputs and outputs of the cycles that are packed and unpacked together
WORTH_A_THREAD = 200_000  # operations, each on all lanes

Bits = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Words = tuple[int, ...]  # an entry for each 64 lanes; its length is part of its type, so a kernel is compiled for it


def replay(operations: Ints, slots: int, outputs: Ints, bits: NDArray[np.bool_]) -> NDArray[np.bool_]:
    given, found = _bytes(bits), np.empty((len(bits), len(outputs)), dtype=np.uint8)
    many = len(bits) >= MANY_LANES * torch.get_num_threads() and slots * MANY_LANES // 8 <= CACHE
    lanes, work = MANY_LANES if many else LANES, len(operations) // 4 + 32 * (given.shape[1] + len(outputs))

    def share(rows: slice) -> None:
        ours, theirs = given[rows], found[rows]
        eight = np.empty(TILE // 8 * max(given.shape[1], len(outputs)), np.uint8)
        memory = *_memory(slots, lanes), eight, np.empty(len(eight) // 8, np.int64)
        _replay(operations, outputs, ours.ravel(), theirs.ravel(), *ours.shape, *memory)

    _share_out(share, len(bits), lanes, work * lanes // LANES)
    return found.view(bool)


def cycle(
    operations: Ints, code: int, slots: int, lanes: int, state: Bytes, bits: Bits, found: Bits, start: int, stop: int
) -> None:
    """Runs a `Loop`, and fills in those cycles of `found`. `code` is the address of its own code, or 0."""
    (runs, cycles, inputs), outputs = bits.shape, found.shape[2]
    given, written = _bytes(bits.reshape(runs, cycles * inputs)), found.view(np.uint8).reshape(runs, -1)
    together = min(stop - start, 1 + BUFFERED // (inputs + outputs))
    end = slots + together * (inputs + outputs)
    buffered = np.arange(2 * (end - together * outputs), 2 * end, 2, dtype=np.int32)
    sizes = slots, len(state), inputs, outputs, together, start, stop

    def share(rows: slice) -> None:
        (octets, words), eight = _memory(end, lanes), np.empty(end - slots, np.uint8)
        own = octets.reshape(end, -1)[1 : 1 + len(state)]
        for first in range(rows.start, min(rows.stop, runs), lanes):
            block, kept = slice(first, first + lanes), state[:, first // 8 : (first + lanes) // 8]
            own[:] = kept
            _cycle(operations, code, buffered, given[block], written[block], octets, words, eight, sizes)
            kept[:] = own

    _share_out(share, runs, lanes, (stop - start) * len(operations) // 32)


def _bytes(bits: Bits) -> Bytes:
    given = np.ascontiguousarray(bits).view(np.uint8)
    given.flags.writeable = False  # one type for every call, so that there is one compilation
    return given


def _memory(slots: int, lanes: int) -> tuple[Bytes, Words]:
    octets = np.zeros(slots * lanes // 8 + ALIGNMENT, dtype=np.uint8)
    return octets[-octets.ctypes.data % ALIGNMENT :][: slots * lanes // 8], (0,) * (lanes // 64)


def _share_out(share: Callable[[slice], None], rows: int, lanes: int, work: int) -> None:
    """Whole blocks of rows go to each thread. A block takes so much `work`."""
    blocks = -(-rows // lanes)
    threads = max(1, min(torch.get_num_threads(), blocks, blocks * work // WORTH_A_THREAD))
    first, *others = (slice(*(lanes * (blocks * end // threads) for end in (k, k + 1))) for k in range(threads))
    if not others:
        return share(first)
    with ThreadPoolExecutor(len(others)) as pool:
        results = pool.map(share, others)
        share(first)
        list(results)
    return None


@intrinsic
def _operate(_: Any, octets: Any, words: Any, out: Any, a: Any, b: Any, c: Any) -> Any:
    """One operation on whole slots, as one vector that LLVM splits into the processor's widest registers."""
    word = ir.IntType(64)
    vector, alignment = ir.VectorType(word, words.count), min(8 * words.count, ALIGNMENT)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        slots = builder.bitcast(array.data, vector.as_pointer())

        def place(literal: Any) -> Any:
            return builder.gep(slots, [builder.lshr(literal, word(1))])

        def load(literal: Any) -> Any:
            return builder.load(place(literal), align=alignment)

        def signed(literal: Any) -> Any:
            sign = builder.insert_element(vector(None), builder.neg(builder.and_(literal, word(1))), word(0))
            everywhere = builder.shuffle_vector(sign, sign, ir.VectorType(ir.IntType(32), vector.count)(None))
            return builder.xor(load(literal), everywhere)

        out, a, b, c = arguments[2:]
        builder.store(builder.xor(builder.and_(signed(a), signed(b)), load(c)), place(out), align=alignment)
        return context.get_dummy_value()

    return types.void(octets, words, types.int64, types.int64, types.int64, types.int64), generate


@intrinsic
def _call(_: Any, address: Any, argument: Any) -> Any:
    """Calls the function at an address, which takes one address and returns nothing."""
    pointer = ir.IntType(8).as_pointer()

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = builder.inttoptr(arguments[0], ir.FunctionType(ir.VoidType(), [pointer]).as_pointer())
        builder.call(function, [builder.inttoptr(arguments[1], pointer)])
        return context.get_dummy_value()

    return types.void(types.intp, types.uintp), generate


@helper
def _run(operations: Ints, octets: Bytes, words: Words) -> None:
    for operation in range(len(operations) >> 2):
        at = 4 * operation
        _operate(octets, words, operations[at], operations[at + 1], operations[at + 2], operations[at + 3])


@helper
def _set_bit(eight: Bytes, bit: int, bits: Bytes) -> None:
    """Bit 0 starts each byte anew."""
    mask, kept = np.uint8(1 << bit), np.uint8(255 if bit else 0)
    for place in range(len(bits)):
        eight[place] = eight[place] & kept | (mask if bits[place] else np.uint8(0))


@helper
def _get_bit(eight: Bytes, bit: int, bits: Bytes) -> None:
    mask = np.uint8(1 << bit)
    for place in range(len(bits)):
        bits[place] = np.uint8(eight[place] & mask) != 0


@helper
def _join(eight: Bytes, joined: Longs) -> None:
    for place in range(len(joined)):
        word = np.int64(0)
        for byte in range(8):
            word |= np.int64(eight[np.uint64(byte * len(joined) + place)]) << 8 * byte
        joined[place] = word


@helper
def _split(eight: Bytes, joined: Longs) -> None:
    for byte in range(8):
        for place in range(len(joined)):
            eight[np.uint64(byte * len(joined) + place)] = joined[place] >> 8 * byte


@helper
def _pack(given: Bytes, low: int, count: int, octets: Bytes, size: int, slot: int, eight: Bytes) -> None:
    """So many columns from `low` go to the slots from `slot`. Eight rows at a time become a byte for each column."""
    for first in range(0, len(given), 8):
        for row in range(first, min(first + 8, len(given))):
            _set_bit(eight, row - first, given[row, low : low + count])
        for column in range(count):
            octets[np.uint64((slot + column) * size + (first >> 3))] = eight[column]


@helper
def _unpack(found: Bytes, low: int, literals: Ints, octets: Bytes, size: int, eight: Bytes) -> None:
    """The literals go to the columns from `low`."""
    for first in range(0, len(found), 8):
        for column in range(len(literals)):
            eight[column] = octets[np.uint64((literals[column] >> 1) * size + (first >> 3))] ^ -(literals[column] & 1)
        for row in range(first, min(first + 8, len(found))):
            _get_bit(eight, row - first, found[row, low : low + len(literals)])


@helper
def _eighth(first: int, stop: int, part: int, columns: int) -> slice:
    """The entries of one of eight parts of the rows from `first` to `stop`."""
    rows = (stop - first + 7) >> 3
    return slice(min(first + part * rows, stop) * columns, min(first + (part + 1) * rows, stop) * columns)


@jit
def _replay(
    operations: Ints,
    outputs: Ints,
    given: Bytes,
    found: Bytes,
    rows: int,
    inputs: int,
    octets: Bytes,
    words: Words,
    eight: Bytes,
    joined: Longs,
) -> None:
    """`given` and `found` are flat. Each eighth of a tile becomes one bit, so even short rows give long loops.

    Each eighth of those bytes then becomes one byte of a word, so that only whole words are moved to and from slots.
    """
    size, results, slots = len(words), len(outputs), octets.view(np.int64)
    for start in range(0, rows, 64 * size):
        for first in range(start, min(start + 64 * size, rows), TILE):
            stop, at = min(first + TILE, rows), (first - start) >> 6
            height = (stop - first + 63) >> 6
            for bit in range(8):
                _set_bit(eight, bit, given[_eighth(first, stop, bit, inputs)])
            _join(eight, joined[: height * inputs])
            for column in range(inputs):
                for word in range(height):
                    slots[np.uint64((1 + column) * size + at + word)] = joined[np.uint64(word * inputs + column)]
        _run(operations, octets, words)
        for first in range(start, min(start + 64 * size, rows), TILE):
            stop, at = min(first + TILE, rows), (first - start) >> 6
            height = (stop - first + 63) >> 6
            for column in range(results):
                source, sign = (outputs[column] >> 1) * size + at, -(outputs[column] & 1)
                for word in range(height):
                    joined[np.uint64(word * results + column)] = slots[np.uint64(source + word)] ^ sign
            _split(eight, joined[: height * results])
            for bit in range(8):
                _get_bit(eight, bit, found[_eighth(first, stop, bit, results)])


@jit
def _cycle(
    operations: Ints,
    code: int,
    buffered: Ints,
    given: Bytes,
    found: Bytes,
    octets: Bytes,
    words: Words,
    eight: Bytes,
    sizes: tuple[int, ...],
) -> None:
    """The inputs of several cycles wait in the slots after the loop's own, and their outputs in the `buffered` ones."""
    size, (slots, states, inputs, outputs, together, start, stop) = 8 * len(words), sizes
    for first in range(start, stop, together):
        cycles = min(together, stop - first)
        _pack(given, first * inputs, cycles * inputs, octets, size, slots, eight)
        for cycle in range(cycles):
            for port in range(inputs):
                _operate(octets, words, 2 * (1 + states + port), 0, 0, 2 * (slots + cycle * inputs + port))
            if code:
                _call(code, octets.ctypes.data)
            else:
                _run(operations, octets, words)
            for port in range(outputs):
                _operate(octets, words, buffered[cycle * outputs + port], 0, 0, 2 * (slots - outputs + port))
        _unpack(found, first * outputs, buffered[: cycles * outputs], octets, size, eight)
