"""A graph as clauses, written only as far as the questions need, and python-sat's MiniSat to answer them."""

from concurrent.futures import ThreadPoolExecutor, wait
from itertools import accumulate, product
from operator import itemgetter
from types import TracebackType

from pausecomp.equivalence.deadline import Deadline
from pausecomp.equivalence.graph import Graph, HashedGate
from pausecomp.equivalence.words import by_adders, by_counting

_TRUE = 1  # the variable that is always true
_COUNTS = 20_000  # a threshold gate that takes more steps to count is written as adders
_A_QUESTION = 200  # the work of asking, in propagations
_BRIEF = 1_000_000  # this many propagations end soon enough to need no interruption


class Solver:
    """Use it in a `with` block. The graph may grow between questions."""

    def __init__(self, graph: Graph, deadline: Deadline) -> None:
        from pysat.solvers import Minisat22

        self._graph = graph
        self._deadline = deadline
        self._solver = Minisat22(bootstrap_with=[[_TRUE]])
        self._variables = _TRUE
        self._signals = {0: -_TRUE}  # by node
        self._written: dict[tuple[object, ...], int] = {}
        self._worker = ThreadPoolExecutor(1)

    def __enter__(self) -> "Solver":
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._solver.interrupt()
        self._worker.shutdown()
        self._solver.delete()

    def satisfiable(self, literals: list[int], effort: int) -> bool | None:
        """Whether some input makes all the literals true, or None if `effort` propagations do not settle it."""
        for node in self._graph.cone(literals, self._signals):
            self._deadline.check()
            self._signals[node] = self._encode(self._graph.gates[node])
        self._deadline.check()
        assumptions = [self._signal(literal) for literal in literals]
        self._solver.prop_budget(min(effort, self._deadline.work))
        before = self._solver.accum_stats()["propagations"]
        answer = self._solve(assumptions) if effort <= _BRIEF else self._solve_aside(assumptions)
        self._deadline.spend(_A_QUESTION + self._solver.accum_stats()["propagations"] - before)
        return answer

    def _solve_aside(self, assumptions: list[int]) -> bool | None:
        # Python sees neither the clock nor Ctrl-C while it is inside the solver, so the solver gets its own thread.
        # Ctrl-C while a pool starts its thread leaves that thread unjoined, so it must not start on real work.
        self._worker.submit(lambda: None).result()
        answer = self._worker.submit(self._solve, assumptions)
        while not wait([answer], timeout=0.05).done:
            self._deadline.check()
        return answer.result()

    def different(self, first: int, second: int, effort: int) -> bool | None:
        """Whether some input tells two literals apart, or None."""
        answer = self.satisfiable([first, second ^ 1], effort)
        return self.satisfiable([first ^ 1, second], effort) if answer is False else answer

    def witness(self) -> list[bool]:
        """The input behind the last answer of True."""
        model = self._solver.get_model()
        variables = (self._signals.get(node, 0) for node in self._graph.inputs)
        return [0 < variable <= len(model) and model[variable - 1] > 0 for variable in variables]

    def _solve(self, assumptions: list[int]) -> bool | None:
        return self._solver.solve_limited(assumptions, expect_interrupt=True)

    def _signal(self, literal: int) -> int:
        return -self._signals[literal >> 1] if literal & 1 else self._signals[literal >> 1]

    def _fresh(self) -> int:
        self._variables += 1
        return self._variables

    def _encode(self, gate: HashedGate) -> int:
        bits = [self._signal(literal) for literal in gate.fanins]
        if not bits:
            return self._fresh()
        if not gate.weights:
            return list(accumulate(bits, self._xor))[-1]
        if gate.threshold == 1:
            result = self._fresh()
            self._solver.append_formula([[-result, *bits], *([result, -bit] for bit in bits)])
            return result
        # With the heaviest terms decided first, few sums matter: a comparison in binary needs two or three a bit.
        weights, rising = zip(*sorted(zip(gate.weights, bits, strict=True), key=itemgetter(0)), strict=True)
        counted = by_counting(rising, gate._replace(weights=weights), self._step, -_TRUE, _TRUE, _COUNTS)
        return by_adders(bits, gate, self._add, -_TRUE, _TRUE) if counted is None else counted

    def _step(self, without: int, bit: int, with_: int) -> int:
        """`without` or (`bit` and `with_`), where `without` implies `with_`."""
        key = ("step", without, bit, with_)
        if key not in self._written:
            out = self._written[key] = self._fresh()
            self._solver.append_formula([[out, -without], [out, -bit, -with_], [-out, with_], [-out, without, bit]])
        return self._written[key]

    def _xor(self, *bits: int) -> int:
        key = ("xor", *sorted(bits))
        if key not in self._written:
            out = self._written[key] = self._fresh()
            for signs in product((1, -1), repeat=len(bits)):
                clause = [sign * bit for sign, bit in zip(signs, bits, strict=True)]
                self._solver.add_clause([*clause, out if signs.count(-1) % 2 else -out])
        return self._written[key]

    def _add(self, a: int, b: int, c: int) -> tuple[int, int]:
        key = ("carry", *sorted((a, b, c)))
        if key not in self._written:
            out = self._written[key] = self._fresh()
            for x, y in ((a, b), (a, c), (b, c)):
                self._solver.append_formula([[out, -x, -y], [-out, x, y]])
        return self._xor(a, b, c), self._written[key]
