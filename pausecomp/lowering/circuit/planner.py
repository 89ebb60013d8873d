"""Chooses the format and the design for a circuit, and says how large the model will be before it is built."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from circuits import Circuit
from circuits.rewrite import Tables
from pausecomp.basics.errors import InputError, Notice, TooNarrow
from pausecomp.basics.layouts import TRAITS
from pausecomp.basics.options import Options
from pausecomp.core import arithmetic
from pausecomp.core.arithmetic import Arithmetic
from pausecomp.lowering.circuit import precision
from pausecomp.lowering.circuit.design import Design
from pausecomp.lowering.circuit.rewrites import Rewrites
from pausecomp.models.base import Shape, sizes
from pausecomp.models.circuit import CircuitModel, Making, facts_of

MANY_TOKENS = 4_000_000  # from here on, the user is told what to expect
BYTES_A_TOKEN, TOKENS_A_SECOND = 200, 600_000  # of a first sparse run, as bench/scaling.py measures them


@dataclass(frozen=True)
class Blueprint:
    """A model that has been decided on, and has no tensors yet."""

    name: str
    design: Design
    shape: Shape
    making: Making
    problem: str | None  # why it is not exact

    @property
    def sizes(self) -> dict[str, Any]:
        """What `info` of the built model will give."""
        facts = facts_of(self.design.layout, self.making, exact=self.problem is None)
        return {"name": self.name, "kind": CircuitModel.kind, **facts, **sizes(self.shape, self.design.arithmetic)}

    def build(self) -> CircuitModel:
        layout = self.design.layout
        if self.problem:
            warnings.warn(f"{self.problem}; the model may give wrong answers", Notice, stacklevel=5)
        if layout.length >= MANY_TOKENS:
            cost = f"about {layout.length / TOKENS_A_SECOND:.0f} s and {layout.length * BYTES_A_TOKEN / 1e9:.1f} GB"
            warnings.warn(f"{self.name} has {layout.length:,} tokens; a run takes {cost}", Notice, stacklevel=5)
        model: type[CircuitModel] = TRAITS[layout.name].load("model")
        return model(self.design.transformer(), self.name, layout, self.problem is None, self.making)


class Planner:
    """Plans one circuit under any number of options, and makes each of its rewritten forms only once."""

    def __init__(self, circuit: Circuit, tables: Tables | None = None) -> None:
        self._circuit, self._rewrites = circuit, Rewrites(circuit, tables)

    @property
    def wires(self) -> int:
        return self._circuit.num_wires

    def plan(self, options: Options) -> Blueprint:
        """Refuses whatever `compile` would."""
        circuit = self._circuit
        layout: type[Design] = options.traits.load("design")
        if not circuit.num_inputs and not len(circuit.outputs):
            raise InputError(f"{circuit.name} has no inputs and no outputs, so there is nothing to compile")
        design = None
        for candidate in _formats(options):
            if design is None or not design.rules_out(candidate):
                for design in layout.attempts(self._rewrites, options, candidate):
                    if design.is_exact:
                        return self._blueprint(design, options, None)
        if _searches(options):
            *_, design = layout.attempts(self._rewrites, options, _named("fixed:31.31", options))
        assert design is not None
        return self._blueprint(design, options, self._problem(design, options))

    def _problem(self, design: Design, options: Options) -> str:
        fault = design.fault()
        assert fault is not None
        verdict = "no fixed-point format is exact" if _searches(options) else f"{design.arithmetic.name} is not exact"
        problem = f"{self._circuit.name}: {verdict}: {fault.cause}"
        if options.allow_inexact:
            return problem
        raise TooNarrow(problem, None if _searches(options) else "auto", *fault.remedies)

    def _blueprint(self, design: Design, options: Options, problem: str | None) -> Blueprint:
        return Blueprint(self._circuit.name, design, design.shape(), Making.of(self._circuit, options), problem)


def _searches(options: Options) -> bool:
    return options.precision in ("auto", "log")


def _formats(options: Options) -> Iterable[Arithmetic]:
    if _searches(options):
        return precision.by_bits(options.rounding_for("circuit"), options.accumulate or "stepwise")
    return [_named("fixed:2.1" if options.precision == "constant" else options.precision, options)]


def _named(name: str, options: Options) -> Arithmetic:
    return arithmetic.named(name, options.rounding_for("circuit"), options.accumulate or "stepwise")
