"""A user's Python function as the oracle: it takes the input ports by name, and returns the outputs by name."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pausecomp.basics.errors import InputError
from pausecomp.sources.ports import Bits, Ports


class PythonReference:
    def __init__(self, function: Callable[..., Any], inputs: Ports, outputs: Ports) -> None:
        if not callable(function):
            raise InputError(f"reference is {function!r:.60}; give a function that takes the inputs by name")
        self.function, self.inputs, self.outputs = function, inputs, outputs
        self.name = getattr(function, "__name__", "the reference")
        self.has_answered = not outputs.names  # whether it has given any output a value
        try:
            inspect.signature(function).bind(**dict(inputs.groups))
        except TypeError as error:
            raise InputError(f"{self.name} cannot take the inputs {inputs.listing} by name: {error}") from None
        except ValueError:  # a compiled function may have no signature to look at
            pass

    def __call__(self, bits: Bits) -> tuple[Bits, Bits]:
        """The outputs, and which of them were left open with None: two arrays (inputs, outputs)."""

        def where(row: int) -> str:
            return f"{self.name}({self.inputs.named(bits[row]):.200})"

        expected, left_open = np.zeros((2, len(bits), len(self.outputs.names)), dtype=bool)
        for names, answers in self._answers(bits, where).items():
            rows, columns = np.array(list(answers)), []
            for name, column in zip(names, zip(*answers.values(), strict=True), strict=True):
                bus = self.outputs.bus(name) or {}
                left_open[rows[[value is None for value in column], None], list(bus.values())] = True
                columns.append(_unsigned(column, 1 << max(bus, default=0) + 1))
            values = zip(*columns, strict=True) if columns else answers.values()
            expected[rows] = self.outputs.of_values(names, dict(zip(answers, values, strict=True)), where)
        self.has_answered |= not left_open.all()
        return expected, left_open

    def _answers(self, bits: Bits, where: Callable[[int], str]) -> dict[tuple[str, ...], dict[int, tuple[Any, ...]]]:
        """By the names that were returned, and then by row."""
        answers: dict[tuple[str, ...], dict[int, tuple[Any, ...]]] = {}
        for row, values in enumerate(self.inputs.values(bits)):
            try:
                answer = self.function(**values)
            except Exception as error:
                error.add_note(f"raised by {where(row)}")
                raise
            if type(answer) is not dict and not isinstance(answer, Mapping):
                if answer is None or len(self.outputs.groups) != 1:
                    raise InputError(f"{where(row)} gave {answer!r:.60}; return a dictionary of {self.outputs.listing}")
                answer = {self.outputs.groups[0][0]: answer}
            answers.setdefault(tuple(answer), {})[row] = tuple(answer.values())
        return answers


def _unsigned(column: Sequence[Any], modulus: int) -> list[Any]:
    """`~a` and `a - b` of unsigned values go down to −modulus, further than a signed input may."""
    return [
        0 if value is None else value % modulus if isinstance(value, int) and -modulus <= value < modulus else value
        for value in column
    ]
