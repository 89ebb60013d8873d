"""A tape compiled by LLVM into straight-line code, for a job so long that this costs less than interpreting it.

A value stays in a register from one operation to the next, and goes to its slot only if a later piece needs it.
"""

from collections.abc import Collection, Iterator

import llvmlite.binding as llvm
import numpy as np
from numpy.typing import NDArray

from pausecomp.basics.limits import untimed

PIECE = 256  # operations in one function, since LLVM's time grows faster than a function's length


class Native:
    """`address` is that of a function which takes the slots' memory. Afterwards only the `kept` slots are right."""

    @untimed()
    def __init__(self, operations: NDArray[np.int32], kept: Collection[int], lanes: int) -> None:
        listed, needed, functions = operations.reshape(-1, 4).tolist(), set(kept), []
        starts = range(0, len(listed), PIECE)
        for start in reversed(starts):
            piece = listed[start : start + PIECE]
            functions += [f"define void @piece{start}(ptr %memory) nounwind {{", *_body(piece, needed, lanes), "}"]
            for out, *arguments in reversed(piece):
                needed.discard(out >> 1)
                needed.update(literal >> 1 for literal in arguments)
        calls = (f"call void @piece{start}(ptr %memory)" for start in starts)
        text = "\n".join([*functions, "define void @tape(ptr %memory) nounwind {", *calls, "ret void }"])
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        # For single words, LLVM's fast code generator is five times quicker, and its code is nearly as good.
        machine = llvm.Target.from_default_triple().create_target_machine(
            llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=int(lanes > 64)
        )
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(text), machine)
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address("tape")


def _body(piece: list[list[int]], needed: set[int], lanes: int) -> Iterator[str]:
    kind, ones = (
        ("i64", "-1") if lanes == 64 else (f"<{lanes // 64} x i64>", f"<{', '.join(['i64 -1'] * (lanes // 64))}>")
    )
    values, last = {0: "zeroinitializer"}, {out >> 1: number for number, (out, *_) in enumerate(piece)}
    for number, (out, *arguments) in enumerate(piece):
        names = []
        for part, literal in zip("abc", arguments, strict=True):
            if (slot := literal >> 1) not in values:
                values[slot] = f"%old{slot}"
                yield f"%from{slot} = getelementptr {kind}, ptr %memory, i64 {slot}"
                yield f"%old{slot} = load {kind}, ptr %from{slot}, align 8"
            if literal & 1:
                yield f"%{part}{number} = xor {kind} {values[slot]}, {ones}"
            names.append(f"%{part}{number}" if literal & 1 else values[slot])
        slot, values[out >> 1] = out >> 1, f"%new{number}"
        yield f"%and{number} = and {kind} {names[0]}, {names[1]}"
        yield f"%new{number} = xor {kind} %and{number}, {names[2]}"
        if last[slot] == number and slot in needed:
            yield f"%to{slot} = getelementptr {kind}, ptr %memory, i64 {slot}"
            yield f"store {kind} %new{number}, ptr %to{slot}, align 8"
    yield "ret void"
