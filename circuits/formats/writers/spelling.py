"""Give every signal and port a name of its own that the format can spell.

Inputs choose first, then outputs, then gates, and a name that needs no change goes before any that does. A character
that the format cannot hold becomes `_`, or `u` and its code if it is not ASCII. A name that is taken gets `_1`, `_2`
and so on.
"""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from circuits.circuit import Circuit, Latch
from pausecomp.basics.errors import Notice

ABC_CONSTANT = r"(?<=^1)'(?=b[01]$)"  # ABC has nets of its own named 1'b0 and 1'b1


@dataclass(frozen=True)
class NameRules:
    forbidden: re.Pattern[str]
    reserved_prefixes: tuple[str, ...] = ()  # only an input's name may start with these
    repeats_outputs: bool = True  # whether an output may be listed twice under one name
    passes_inputs: bool = True  # whether an input may be listed as an output under its own name


class _Port(NamedTuple):
    """Equal ports share one name in the file."""

    name: str
    literal: int
    copy: int  # sets a repeated port apart, where the format wants that


class NamedLatch(NamedTuple):
    state: str
    following: str
    initial: int


class SignalNames:
    """`signals` names the vertices; `aliases` are the outputs and next states that need a gate of their own.

    The last inputs and outputs of the circuit belong to the `latches`, and so are not among `inputs` and `outputs`.
    `clock` is the input that triggers the latches, if they name one.
    """

    def __init__(self, circuit: Circuit, rules: NameRules, latches: Sequence[Latch] = ()) -> None:
        self._rules = rules
        self._taken: dict[str, int] = {}  # the last suffix tried for each name
        self.title = self.legal(circuit.name) or "circuit"
        inputs = [_Port(name, 2 * vertex, 0) for vertex, name in enumerate(circuit.input_names)]
        outputs = self._output_ports(circuit, set(inputs[: len(inputs) - len(latches)]))
        ports = list(dict.fromkeys(inputs + outputs))
        driven = ports[len(inputs) :]
        wishes = [port.name for port in inputs] + [self._unreserved(port.name) for port in driven]
        spelled = dict(zip(ports, self._claim_all(wishes), strict=True))
        primary, shown = len(inputs) - len(latches), len(outputs) - len(latches)
        self.inputs = [spelled[port] for port in inputs[:primary]]
        self.outputs = [spelled[port] for port in outputs[:shown]]
        by_name = dict(zip(circuit.input_names, self.inputs, strict=False)) if latches else {}
        self.clock = next((by_name.get(latch.clock) for latch in latches), None)
        self.latches = [
            NamedLatch(spelled[state], spelled[following], latch.initial or 0)
            for state, following, latch in zip(inputs[primary:], outputs[shown:], latches, strict=True)
        ]
        self.signals = [spelled[port] for port in inputs] + [""] * circuit.num_gates
        self.aliases: list[tuple[str, int]] = []
        for port in driven:
            vertex = port.literal >> 1
            if port.literal & 1 or self.signals[vertex] or circuit.names[vertex] not in ("", port.name):
                self.aliases.append((spelled[port], port.literal))
            else:
                self.signals[vertex] = spelled[port]
        self._name_gates(circuit.names)

    def legal(self, name: str) -> str:
        if not name.isprintable():
            name = "".join(symbol if symbol.isprintable() else "_" for symbol in name)
        return self._rules.forbidden.sub(lambda match: "_" if match[0].isascii() else f"u{ord(match[0]):04x}", name)

    def fresh(self, wish: str) -> str:
        name = stem = self.legal(wish) or "n"
        while name in self._taken:
            self._taken[stem] += 1
            name = f"{stem}_{self._taken[stem]}"
        self._taken[name] = 0
        return name

    def _output_ports(self, circuit: Circuit, inputs: set[_Port]) -> list[_Port]:
        ports, seen = [], set() if self._rules.passes_inputs else inputs
        for position, (name, literal) in enumerate(zip(circuit.output_names, circuit.outputs.tolist(), strict=True), 1):
            port = _Port(name, literal, 0)
            ports.append(port._replace(copy=position) if port in seen else port)
            if not self._rules.repeats_outputs:
                seen.add(port)
        return ports

    def _unreserved(self, name: str) -> str:
        return f"_{name}" if name.startswith(self._rules.reserved_prefixes) else name

    def _claim_all(self, wishes: list[str]) -> list[str]:
        is_legal = all(wishes) and "".join(wishes).isprintable() and not any(map(self._rules.forbidden.search, wishes))
        claimed = dict.fromkeys(wishes, 0)
        if is_legal and len(claimed) == len(wishes) and claimed.keys().isdisjoint(self._taken):  # as is usual
            self._taken |= claimed
            return wishes
        kept = [
            self.fresh(wish) if wish not in self._taken and self.legal(wish) == wish != "" else "" for wish in wishes
        ]
        return [name or self.fresh(wish) for name, wish in zip(kept, wishes, strict=True)]

    def _name_gates(self, names: Sequence[str]) -> None:
        named = [vertex for vertex, signal in enumerate(self.signals) if not signal and names[vertex]]
        unnamed = [vertex for vertex, signal in enumerate(self.signals) if not signal and not names[vertex]]
        chosen = self._claim_all([self._unreserved(names[vertex]) for vertex in named])
        chosen += self._claim_all([f"n{vertex}" for vertex in unnamed])
        for vertex, name in zip(named + unnamed, chosen, strict=True):
            self.signals[vertex] = name


def note_mirrored(ascending: Sequence[str]) -> None:
    for bus in ascending[:1]:
        problem = f"the file cannot say that the indices of the bus {bus} ascend, so a named value there is the mirror"
        warnings.warn(
            f"{problem} image of the one here; bit strings and single bits are the same", Notice, stacklevel=6
        )
