"""A tape in machine code: each operation on `LANES` inputs at once, with the batch shared out among threads.

Importing this module imports numba.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from pausecomp.basics.kernels import jit

LANES = 1024
BYTES = LANES // 8  # of a slot
ALIGNMENT = 64
WORTH_A_THREAD = 200_000  # operations, each on all lanes

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]


def replay(operations: Ints, slots: int, outputs: Ints, bits: NDArray[np.bool_]) -> NDArray[np.bool_]:
    given, found = np.ascontiguousarray(bits).view(np.uint8), np.empty((len(bits), len(outputs)), dtype=np.uint8)
    given.flags.writeable = False  # one type for every call, so that there is one compilation
    blocks = -(-len(bits) // LANES)
    work = blocks * (len(operations) // 4 + 32 * (given.shape[1] + len(outputs)))
    threads = max(1, min(torch.get_num_threads(), blocks, work // WORTH_A_THREAD))

    def share(thread: int) -> None:
        rows = slice(*(LANES * (blocks * end // threads) for end in (thread, thread + 1)))
        memory = np.empty(slots * BYTES + ALIGNMENT, dtype=np.uint8)
        memory = memory[-memory.ctypes.data % ALIGNMENT :]
        _replay(operations, outputs, given[rows], found[rows], memory, np.empty(max(given.shape[1], len(outputs)), "B"))

    if threads == 1:
        share(0)
    else:
        with ThreadPoolExecutor(threads - 1) as pool:
            others = pool.map(share, range(1, threads))
            share(0)
            list(others)
    return found.view(bool)


@intrinsic
def _operate(_: Any, memory: Any, out: Any, a: Any, b: Any, c: Any) -> Any:
    """One operation on whole slots, as one vector that LLVM splits into the processor's widest registers."""
    word = ir.IntType(64)
    vector = ir.VectorType(word, LANES // 64)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        slots = builder.bitcast(array.data, vector.as_pointer())

        def place(literal: Any) -> Any:
            return builder.gep(slots, [builder.lshr(literal, word(1))])

        def load(literal: Any) -> Any:
            return builder.load(place(literal), align=ALIGNMENT)

        def signed(literal: Any) -> Any:
            sign = builder.insert_element(vector(None), builder.neg(builder.and_(literal, word(1))), word(0))
            everywhere = builder.shuffle_vector(sign, sign, ir.VectorType(ir.IntType(32), vector.count)(None))
            return builder.xor(load(literal), everywhere)

        result = builder.xor(builder.and_(signed(arguments[2]), signed(arguments[3])), load(arguments[4]))
        builder.store(result, place(arguments[1]), align=ALIGNMENT)
        return context.get_dummy_value()

    return types.void(memory, types.int64, types.int64, types.int64, types.int64), generate


@jit
def _replay(operations: Ints, outputs: Ints, given: Bytes, found: Bytes, memory: Bytes, eight: Bytes) -> None:
    """Eight rows at a time are packed into a byte for each column, which goes to that column's slot; and back."""
    inputs, results = given.shape[1], len(outputs)
    for byte in range(BYTES):
        memory[byte] = 0
    for start in range(0, len(given), LANES):
        stop = min(start + LANES, len(given))
        for first in range(start, stop, 8):
            for column in range(inputs):
                eight[column] = 0
            for row in range(first, min(first + 8, stop)):
                bits, mask = given[row], np.uint8(1 << (row - first))
                for column in range(inputs):
                    eight[column] |= mask if bits[column] else np.uint8(0)
            byte = (first - start) >> 3
            for column in range(inputs):
                memory[np.uint64((column + 1) * BYTES + byte)] = eight[column]
        for operation in range(len(operations) >> 2):
            at = 4 * operation
            _operate(memory, operations[at], operations[at + 1], operations[at + 2], operations[at + 3])
        for first in range(start, stop, 8):
            byte = (first - start) >> 3
            for column in range(results):
                eight[column] = memory[np.uint64((outputs[column] >> 1) * BYTES + byte)] ^ -(outputs[column] & 1)
            for row in range(first, min(first + 8, stop)):
                answers, mask = found[row], np.uint8(1 << (row - first))
                for column in range(results):
                    answers[column] = np.uint8(eight[column] & mask) != 0
