"""`--optimize`: plans other circuits for the same function beside the source, and takes the cheapest that is proved.

The source is one of the rivals, so the result is never worse. ABC is not trusted, and neither the search nor the proof
looks at the clock, so the same options give the same model.
"""

import warnings
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from circuits import Circuit
from circuits.rewrite import Tables, as_tables, merge_trees
from circuits.rewrite.two_input import TwoInput
from circuits.synthesis import HOW_TO_GET_ABC, Workbench, find_abc, for_abc, recipes, walk
from circuits.synthesis.recipes import Recipe
from circuits.synthesis.walk import Rated
from pausecomp.basics.errors import InexactError, InputError, LimitError, Notice
from pausecomp.basics.limits import current, size_limits
from pausecomp.basics.options import GOALS, Options
from pausecomp.equivalence.deadline import Deadline, OutOfTime
from pausecomp.equivalence.driver import find_difference
from pausecomp.equivalence.middle import like_its_source
from pausecomp.lowering.circuit import Blueprint, Planner

USUAL_EFFORT = 1
LEVEL_INPUTS = 6  # where gates have any fan-in, depth is lowered by tables of this size, each as two levels
GROWTH, SMALL = 32, 10_000  # a circuit that is made shallow in that way may have GROWTH × its wires + SMALL
# A proof may take PROOF_WORK, and more for each gate, for each unit of effort; effort 0 has QUICK_PROOF_WORK instead.
# One unit is about 15 s for a middling circuit, which leaves a margin to `prove`, since that sees it in another form.
PROOF_WORK, QUICK_PROOF_WORK, PROOF_WORK_A_GATE = 120_000_000, 10_000_000, 1_500


@dataclass(frozen=True, eq=False)
class Rival:
    """A circuit that is said to equal the source."""

    gates: Circuit
    tables: Tables | None = None  # of those gates, to be taken as they are
    by_abc: bool = True

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.gates, self.tables)

    @property
    def circuit(self) -> Circuit:
        """What the weights are made from."""
        return self.tables.circuit if self.tables else self.gates

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets it without all that its planner has worked out."""
        return Rival, (self.gates, self.tables, self.by_abc)


class Optimizer(Planner):
    """A planner that also obeys `optimize`. It runs each search and each proof only once."""

    def __init__(self, circuit: Circuit) -> None:
        super().__init__(circuit)
        self._done: dict[Hashable, Any] = {}
        self._source = Rival(circuit, by_abc=False)
        self.has_rejected = False  # a cheaper circuit, for want of a proof

    def plan(self, options: Options) -> Blueprint:
        return self.choose(options)[0]

    def choose(self, options: Options) -> tuple[Blueprint, Rival]:
        """The plan, and the circuit that it is made from: the source, or one that has been proved equal to it."""
        source = self._source
        if options.optimize not in GOALS:
            return source.planner.plan(options), source
        if (abc := find_abc()) is None:
            raise InputError(f"--optimize needs ABC; {HOW_TO_GET_ABC}")
        goal = "size" if options.traits.any_depth else options.optimize
        effort = USUAL_EFFORT if options.effort is None else options.effort
        plans = []
        for rival in [source, *self._rivals(goal, options.table_inputs, effort)]:
            with suppress(InexactError, LimitError):
                plans.append((rival.planner.plan(options), rival))
        for blueprint, found in sorted(plans, key=lambda plan: _cost(plan[0], goal)):
            if found is source:
                return blueprint, source
            if self._is_proved(found, effort):
                making = replace(blueprint.making, optimize=goal, abc=abc.version if found.by_abc else None)
                return replace(blueprint, making=making), found
        return source.planner.plan(options), source  # which says why there is no model

    def _once(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """The result of `make`, which runs once for a key. If it exceeded a limit, that error is raised again."""
        if key not in self._done:
            try:
                self._done[key] = make()
            except LimitError as error:
                self._done[key] = error
        if isinstance(self._done[key], LimitError):
            raise self._done[key]
        return self._done[key]

    # The rivals

    @cached_property
    def _fine(self) -> TwoInput:
        return for_abc(self._circuit)

    @cached_property
    def _bench(self) -> Workbench:
        abc = find_abc()
        assert abc is not None
        return Workbench(abc, self._fine.circuit)

    def _rivals(self, goal: str, size: int | None, effort: int) -> list[Rival]:
        if not (self._circuit.num_inputs and self._circuit.num_gates and len(self._circuit.outputs)):
            return []
        if size is not None:
            return self._once((goal, size, effort), lambda: self._tables(goal, size, effort))
        small: list[Rival] = self._once(("small", effort), lambda: self._small_gates(effort))
        return small if goal == "size" else small + self._once(("shallow", effort), lambda: self._shallow_gates(effort))

    def _tables(self, goal: str, size: int, effort: int) -> list[Rival]:
        def rate(made: Circuit) -> Rated[Rival] | None:
            if np.diff(made.offsets).max() > size:
                return None
            tables = as_tables(self._with_our_ports(made), size)
            depth, count = int(tables.levels.max()), len(tables.leaves)
            return (depth, count) if goal == "depth" else (count, depth), Rival(tables.source, tables)

        recipe = recipes.shallow_tables if goal == "depth" else recipes.few_tables
        return self._walk(recipe(self._bench.circuit, size), effort, rate)

    def _walk(self, recipe: Recipe, effort: int, rate: Callable[[Circuit], Rated[Rival] | None]) -> list[Rival]:
        if not (found := walk(self._bench, recipe, effort, rate)):
            warnings.warn(f"{self._circuit.name}: ABC gave no circuit that could be used", Notice, stacklevel=2)
        return found

    def _small_gates(self, effort: int) -> list[Rival]:
        """The source's own gates are among them, since no threshold gate survives ABC."""

        def rate(made: Circuit) -> Rated[Rival]:
            merged = self._with_our_ports(merge_trees(made, for_depth=False))
            return (merged.num_gates + merged.num_wires, merged.depth), Rival(merged)

        own = replace(rate(self._circuit)[1], by_abc=False)
        return [own, *self._walk(recipes.few_gates(self._bench.circuit), effort, rate)]

    def _shallow_gates(self, effort: int) -> list[Rival]:
        collapsed = walk(self._bench, recipes.two_levels(self._bench.circuit), effort, lambda made: ((), made))
        circuits = [self._circuit, *(rival.gates for rival in self._rivals("depth", LEVEL_INPUTS, effort)), *collapsed]
        rivals = []
        most = min(GROWTH * self._bench.circuit.num_wires + SMALL, current().gates)
        for circuit in circuits:
            with suppress(LimitError), size_limits(gates=most):
                merged = self._with_our_ports(merge_trees(circuit, for_depth=True))
                rivals.append(Rival(merged, by_abc=circuit is not self._circuit))
        return rivals

    def _with_our_ports(self, made: Circuit) -> Circuit:
        """The source with other gates. A gate that is an output takes its name, unless that means another signal."""
        source = self._circuit
        names = [*source.input_names, *[""] * made.num_gates]
        known = {name: 2 * vertex for vertex, name in enumerate(source.names)}
        for port, ours, theirs in zip(source.output_names, source.outputs.tolist(), made.outputs.tolist(), strict=True):
            is_free = known.get(port, ours) == ours and ours >> 1 >= source.num_inputs
            if is_free and not theirs & 1 and not names[theirs >> 1]:
                names[theirs >> 1], known[port] = port, -1
        structure = "ops", "offsets", "fanins", "weights", "params", "covers", "outputs"
        return replace(source, names=tuple(names), **{name: getattr(made, name) for name in structure})

    # The proofs

    def _is_proved(self, rival: Rival, effort: int) -> bool:
        """It takes the same steps as `prove` will take with the saved model."""
        work = (PROOF_WORK if effort else QUICK_PROOF_WORK) + PROOF_WORK_A_GATE * self._fine.circuit.num_gates
        work *= max(effort, 1)
        if not rival.by_abc:
            return self._are_equal(self._circuit, rival.circuit, work)
        wide, fine = self._once("wide", lambda: like_its_source(self._fine)), self._fine.circuit
        return self._are_equal(fine, rival.circuit, work) and self._are_equal(self._circuit, wide, PROOF_WORK)

    def _are_equal(self, first: Circuit, second: Circuit, work: int) -> bool:
        def compare() -> bool:
            try:
                if find_difference(first, second, Deadline(work=work)) is None:
                    return True
                problem, remedy = "differs from the source", ""
            except OutOfTime:
                problem, remedy = "could not be proved equal to the source", "; a higher --effort tries for longer"
            note = f"{first.name}: a result of --optimize {problem}, so it was not used{remedy}"
            warnings.warn(note, Notice, stacklevel=2)
            self.has_rejected = True
            return False

        return bool(self._once((first, second, work), compare))


def _cost(blueprint: Blueprint, goal: str) -> tuple[int, ...]:
    """`wide` adds no tokens, so there the size is the number of parameters."""
    sizes = blueprint.sizes
    size = sizes["pause_tokens"] + sizes["generated_tokens"], sizes["parameters"]
    return not sizes["exact"], *((sizes["layers"], *size) if goal == "depth" else (*size, sizes["layers"]))
