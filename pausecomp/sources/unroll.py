"""Programs as threshold circuits over the words of one length.

At each position, a formula is a wire and a count term is a linear form over wires, so a comparison is one threshold
gate (two for = and ≠). Conditionals, min and max switch the wires of their branches on or off.

The inputs hold the place of each symbol in the alphabet, in binary. Numbers past the end of the alphabet stand for its
last symbol, so every assignment is a word and a counterexample to a circuit is one to its program.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from circuits import Circuit, Op
from circuits.assembler import MAX_WEIGHT_SUM, Assembler
from circuits.rewrite.normal import FALSE, TRUE, normalize
from logic import Kind, Node, Program, spell, walk
from logic.program import fresh_name
from logic.regular import Automaton
from logic.words import show_alphabet
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit, checkpoint
from pausecomp.basics.options import whole_number

_Form = Mapping[int, int]
"""Σ weight × wire, by literal. No literal is negated, except that the constant is the weight of TRUE."""


def unroll(
    programs: Program | Sequence[Program],
    length: int,
    alphabet: Sequence[str] | None = None,
) -> Circuit:
    """A circuit with an output for each program, which is 1 on the words of this length that the program accepts.

    The inputs are coded by `alphabet`, which is the first program's by default. To compare two programs, unroll both
    with the same one.
    """
    programs = [programs] if isinstance(programs, Program) else list(programs)
    if not programs:
        raise InputError("there is no program to unroll; give at least one")
    length = whole_number("the length", length)
    alphabet = tuple(alphabet or programs[0].alphabet)
    for program in programs:
        if set(program.alphabet) != set(alphabet):
            raise InputError(
                f"{program.filename or program.name} has the alphabet {show_alphabet(program.alphabet)}, and not "
                f"{show_alphabet(alphabet)}; give all programs the same symbols, in an `alphabet:` line or --alphabet"
            )
    gates = _Gates(f"{programs[0].name}_{length}")
    unrolled = _Unrolled(gates, alphabet, length, [program.accept for program in programs])
    names: set[str] = set()
    for program in programs:
        name = fresh_name(program.name, names) if len(programs) > 1 else "accept"
        names.add(name)
        gates.output(name, unrolled.wires[program.accept][length])
    return gates.assembler.build()


def decode_word(bits: ArrayLike, alphabet: Sequence[str]) -> str:
    """The word that one assignment of the inputs stands for."""
    row, width = np.asarray(bits), _width(alphabet)
    if row.ndim != 1 or len(row) % width or not np.isin(row, (0, 1)).all():
        raise InputError(f"a word over this alphabet is one row of bits, {width} for each symbol")
    codes = row.astype(np.int64).reshape(-1, width) @ (1 << np.arange(width))
    return spell(np.minimum(codes, len(alphabet) - 1), alphabet)


def _width(alphabet: Sequence[str]) -> int:
    return max(1, (len(alphabet) - 1).bit_length())


class _Gates:
    """Makes each gate once, in a normal form and with constants folded, so that equal comparisons share a wire."""

    def __init__(self, name: str) -> None:
        self.assembler = Assembler(name)
        self._made: dict[tuple[object, ...], int] = {}
        self._spent = 0

    def spend(self, terms: int) -> None:
        """Linear forms count toward the limit too: most of their terms become wires."""
        checkpoint()
        self._spent += terms
        check_limit("gates", self._spent, self.assembler.name)

    def output(self, name: str, literal: int) -> None:
        if literal < 0:
            literal = self.assembler.gate(Op.TRUE if literal == TRUE else Op.FALSE, ())
        self.assembler.output(name, literal)

    def all(self, literals: Iterable[int]) -> int:
        kept = set(literals) - {TRUE}
        if FALSE in kept or any(literal ^ 1 in kept for literal in kept):
            return FALSE
        if len(kept) < 2:
            return kept.pop() if kept else TRUE
        fanins = tuple(sorted(kept))
        if fanins not in self._made:
            self._made[fanins] = self.assembler.gate(Op.AND, fanins)
        return self._made[fanins]

    def any(self, literals: Iterable[int]) -> int:
        return self.all(literal ^ 1 for literal in literals) ^ 1

    def at_least(self, form: _Form, bound: int) -> int:
        """Whether the form is at least the bound."""
        wires = sorted(form)
        fanins, weights, bound, negated = normalize(wires, [form[wire] for wire in wires], bound)
        return (self.any(fanins) if bound == 1 else self._threshold(fanins, weights, bound)) ^ negated

    def _threshold(self, fanins: tuple[int, ...], weights: tuple[int, ...], bound: int) -> int:
        if sum(weights) >= MAX_WEIGHT_SUM:
            raise InputError(f"{self.assembler.name}: a comparison needs weights of 2^62 or more; use smaller factors")
        key = (fanins, weights, bound)
        if key not in self._made:
            self._made[key] = self.assembler.threshold(fanins, weights, bound)
        return self._made[key]


class _Unrolled:
    """Every node at the positions where it is needed: all of them under a count, and otherwise one."""

    def __init__(self, gates: _Gates, alphabet: Sequence[str], length: int, roots: Sequence[Node]) -> None:
        self.gates = gates
        self.codes = {symbol: code for code, symbol in enumerate(alphabet)}
        self.wires: dict[Node, dict[int, int]] = {}
        self.forms: dict[Node, dict[int, _Form]] = {}
        width, nodes = _width(alphabet), walk(roots)
        gates.spend(length * width)
        positions = self._positions(nodes, roots, length)
        self.inputs = {
            i: [gates.assembler.input(f"w{i}[{bit}]" if width > 1 else f"w{i}") for bit in range(width)]
            for i in range(1, length + 1)
        }
        for node in nodes:
            if node.kind is Kind.AUTOMATON:
                self.wires[node] = dict(enumerate(self._automaton(node.value)))
            elif node.is_formula:
                self.wires[node] = {i: self._formula(node, i) for i in sorted(positions[node])}
            else:
                self.forms[node] = {i: self._term(node, i) for i in sorted(positions[node])}

    def _positions(self, nodes: list[Node], roots: Sequence[Node], length: int) -> dict[Node, set[int]]:
        positions: dict[Node, set[int]] = {node: set() for node in nodes}
        for root in roots:
            positions[root].add(length)
        for node in reversed(nodes):
            here = positions[node]
            self.gates.spend(sum(here) if node.kind is Kind.COUNT else len(here) * max(len(node.args), 1))
            if node.kind is Kind.COUNT:
                here = set(range(1, max(here, default=0) + 1))
            elif node.kind is Kind.PREV:
                here = {i - node.value for i in here if i > node.value}
            for arg in node.args:
                positions[arg] |= here
        return positions

    def _formula(self, node: Node, i: int) -> int:
        match node.kind:
            case Kind.TRUE | Kind.FALSE:
                return TRUE if node.kind is Kind.TRUE else FALSE
            case Kind.SYMBOL:
                return self._symbol(self.codes[node.value], self.inputs[i]) if i else FALSE
            case Kind.MOD:
                return TRUE if i % node.value[0] == node.value[1] else FALSE
            case Kind.PREV:
                return self.wires[node.args[0]][i - node.value] if i > node.value else FALSE
            case Kind.NOT:
                return self.wires[node.args[0]][i] ^ 1
            case Kind.AND | Kind.OR:
                join = self.gates.all if node.kind is Kind.AND else self.gates.any
                return join(self.wires[arg][i] for arg in node.args)
            case _:
                return self._comparison(self.forms[node.args[0]][i], node.value, self.forms[node.args[1]][i])

    def _automaton(self, automaton: Automaton) -> Iterator[int]:
        """Whether it accepts, at each position from 0 on. Each state that it can be in by then has a wire."""
        yield TRUE if automaton.accepts_empty else FALSE
        gates, states = self.gates, {0: TRUE}
        groups = [automaton.symbols([column]) for column in range(automaton.targets.shape[1])]
        for bits in self.inputs.values():
            gates.spend(len(states) * len(groups))
            tests = [gates.any(self._symbol(self.codes[symbol], bits) for symbol in group) for group in groups]
            moves = {(q, c): gates.all([wire, test]) for q, wire in states.items() for c, test in enumerate(tests)}
            yield gates.any(wire for move, wire in moves.items() if automaton.accepts[move])
            arrivals = defaultdict(list)
            for move, wire in moves.items():
                arrivals[automaton.targets.item(move)].append(wire)
            states = {state: gates.any(wires) for state, wires in arrivals.items()}

    def _symbol(self, code: int, bits: list[int]) -> int:
        if code == len(self.codes) - 1:
            return self.gates.at_least({bit: 1 << place for place, bit in enumerate(bits)}, code)
        return self.gates.all(bit if code >> place & 1 else bit ^ 1 for place, bit in enumerate(bits))

    def _comparison(self, left: _Form, relation: str, right: _Form) -> int:
        gap = self._sum([(1, left), (-1, right)])
        if relation in ("=", "!="):
            holds = self.gates.all([self.gates.at_least(gap, 0), self.gates.at_least(gap, 1) ^ 1])
        else:
            holds = self.gates.at_least(gap, 0 if relation in (">=", "<") else 1)
        return holds ^ (relation in ("<", "<=", "!="))

    def _term(self, node: Node, i: int) -> _Form:
        if node.kind is Kind.CONSTANT:
            return {TRUE: node.value}
        if node.kind is Kind.COUNT:
            return _form((self.wires[node.args[0]][j], 1) for j in range(1, i + 1))
        forms = [self.forms[arg][i] for arg in node.args if not arg.is_formula]
        if node.kind is Kind.SUM:
            return self._sum(zip(node.value, forms, strict=True))
        if node.kind is Kind.CONDITIONAL:
            return self._choice(self.wires[node.args[0]][i], *forms)
        relation = ">=" if node.kind is Kind.MAX else "<="
        while len(forms) > 1:  # a knockout tournament, which keeps the circuit shallow
            pairs = zip(forms[::2], forms[1::2], strict=False)
            bye = forms[-1:] if len(forms) % 2 else []
            forms = [self._choice(self._comparison(x, relation, y), x, y) for x, y in pairs] + bye
        return forms[0]

    def _sum(self, addends: Iterable[tuple[int, _Form]]) -> _Form:
        addends = list(addends)
        self.gates.spend(sum(len(form) for _, form in addends))
        return _form((wire, factor * weight) for factor, form in addends for wire, weight in form.items())

    def _choice(self, test: int, then: _Form, otherwise: _Form) -> _Form:
        """`test ? then : otherwise`. A wire with the same weight in both branches needs no switch."""
        self.gates.spend(len(then) + len(otherwise))
        terms = []
        for wire in sorted({*then, *otherwise}):
            yes, no = then.get(wire, 0), otherwise.get(wire, 0)
            if yes == no:
                terms.append((wire, yes))
            else:
                cases = ((test, yes), (test ^ 1, no))
                terms += [(self.gates.all([case, wire]), weight) for case, weight in cases if weight]
        return _form(terms)


def _form(terms: Iterable[tuple[int, int]]) -> _Form:
    """Σ weight × literal as a form, by not x = 1 − x."""
    total: Counter[int] = Counter()
    for literal, weight in terms:
        if literal >= 0 and literal & 1:
            total[TRUE] += weight
            total[literal ^ 1] -= weight
        elif literal != FALSE:
            total[literal] += weight
    return {wire: weight for wire, weight in total.items() if weight}
