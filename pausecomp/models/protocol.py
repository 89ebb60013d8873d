"""How a circuit's model is asked and read. Its layout supplies this, files store it, and every tool goes by it.

For `y = a AND b` in the layout `gates`, the prompt is the two bits, one pause follows, and the answer is at the pause:

    Protocol(prompt=[0, 0], slots=[0, 1], follows="pauses", added=1, answers=Readings([2], [0], [HALF]), pending=1)
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from pausecomp.engines import HALF, Readings

BITS = ("0", "1")  # the first two tokens of every circuit's model
PAUSE = len(BITS)
Numbers = NDArray[np.integer]


@dataclass(frozen=True, eq=False)
class Protocol:
    prompt: Numbers  # (tokens,): the token numbers that a run is given, with 0 in the slots
    slots: Numbers  # (inputs,): where in the prompt each input bit goes
    follows: Literal["nothing", "pauses", "decoding"]
    added: int  # how many pauses or generated tokens follow the prompt
    answers: Readings  # for each output, the test of the readout that holds if it is 1
    pending: int | None = None  # a row of the readout that is above ½ while the answer beside it is not final
    # With this, the model runs for any number of clock cycles, and the fields above describe the first. So many tokens
    # at its start hold the state, and are generated in each later cycle; the rest of the prompt is given in every one.
    carried: int | None = None

    @property
    def length(self) -> int:
        return len(self.prompt) + self.added

    @property
    def pause_tokens(self) -> int:
        return self.added if self.follows == "pauses" else 0

    @property
    def generated_tokens(self) -> int:
        return self.added + (self.carried or 0) if self.follows == "decoding" else 0

    def generated(self, length: int) -> NDArray[np.bool_]:
        """For each of a run's first so many tokens, whether the model generates it."""
        cycles, places = np.divmod(np.arange(length), self.length)
        is_state = (cycles > 0) & (places < (self.carried or 0))
        return ((places >= len(self.prompt)) | is_state) & (self.follows == "decoding")

    def ask(self, bits: NDArray[np.bool_]) -> NDArray[np.uint8]:
        """(batch, inputs) bits as (batch, tokens) prompts."""
        if self.is_only_bits:
            return bits.view(np.uint8)
        prompts = np.tile(self.prompt.astype(np.uint8), (len(bits), 1))
        prompts[:, self.slots] = bits
        return prompts

    def given(self, bits: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """(runs, cycles, inputs) bits as the tokens that each cycle is given, which are bits too."""
        (runs, cycles, inputs), carried = bits.shape, self.carried or 0
        if np.array_equal(self.slots, np.arange(carried, len(self.prompt))):
            return bits
        prompts = self.ask(bits.reshape(runs * cycles, inputs))[:, carried:]
        return prompts.view(bool).reshape(runs, cycles, prompts.shape[1])

    @cached_property
    def is_only_bits(self) -> bool:
        """Whether the prompt is the input bits in port order, and nothing else."""
        return np.array_equal(self.slots, np.arange(len(self.prompt)))

    @cached_property
    def readings(self) -> Readings:
        """The answers, and then, with `pending`, a test for each that holds if it is not final."""
        if self.pending is None:
            return self.answers
        return self.answers.followed_by(answers_at(self.answers.positions, self.pending))

    def described(self) -> dict[str, Any]:
        """As JSON holds it."""
        arrays = {"prompt": self.prompt, "slots": self.slots, **vars(self.answers)}
        plain = {"follows": self.follows, "added": self.added, "pending": self.pending, "carried": self.carried}
        return {name: array.tolist() for name, array in arrays.items()} | plain

    @classmethod
    def read(cls, described: dict[str, Any]) -> Self:
        """The inverse of `described`. Whether the tokens and rows exist is for the model to check."""
        names = "prompt", "slots", "positions", "rows", "against"
        prompt, slots, *tests = (np.array(described[name] or np.zeros(0, np.int64)) for name in names)
        follows, added, pending, carried = (described[name] for name in ("follows", "added", "pending", "carried"))
        found = cls(prompt, slots, follows, added, Readings(*tests), pending, carried)
        is_valid = (
            all(array.ndim == 1 and array.dtype == np.int64 for array in (prompt, slots, *tests))
            and len({len(array) for array in tests}) == 1
            and follows in ("nothing", "pauses", "decoding")
            and all(type(number) is int and number >= 0 for number in (added, pending or 0, carried or 0))
            and (carried is None or (follows == "decoding" and carried < len(prompt)))
            and len(np.unique(slots)) == len(slots)
            and within(prompt, 0, 256)
            and within(slots, carried or 0, len(prompt))
            and within(found.answers.positions, 0, found.length)
        )
        if not is_valid:
            raise ValueError("what it says of its prompt and answers is not valid")
        return found


def only_bits(inputs: int) -> tuple[Numbers, Numbers]:
    """The prompt and the slots of the input bits in order. Without inputs, a run starts from one 0."""
    return np.zeros(max(inputs, 1), dtype=np.int64), np.arange(inputs)


def answers_at(positions: Any, rows: Any, against: Any = HALF) -> Readings:
    """A single number stands for that of every output."""
    return Readings(*(np.array(array, dtype=np.int64) for array in np.broadcast_arrays(positions, rows, against)))


def within(array: Numbers, start: int, end: int) -> bool:
    return bool(((array >= start) & (array < end)).all())
