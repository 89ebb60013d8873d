"""Carries a wide threshold gate's sum through a network of adders, until few terms are left.

A full adder gives the identity a + b + c = sum + 2·carry, so any multiple of it may be added to the gate's sum. Truth
tables establish the identities. The multiples are a guess: a wrong one leaves many terms, but never a wrong sum.
"""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from math import lcm
from typing import NamedTuple

from pausecomp.equivalence.cuts import Leaves, SmallCuts, as_majority, as_xor
from pausecomp.equivalence.deadline import Deadline
from pausecomp.equivalence.graph import TRUE, Graph, HashedGate, positive_terms

_Form = dict[int, int]
"""A linear form in unknowns that are numbered from 1. Key 0 holds the constant."""

_UNIT = 1 << 128  # so that a form can be halved once for each binary column


class Adder(NamedTuple):
    """Literals with Σ addends = digit + 2·carry. A half adder has a constant as its last addend."""

    addends: tuple[int, ...]
    digit: int
    carry: int


def reduced_sum(graph: Graph, gate: HashedGate, root: int, deadline: Deadline) -> tuple[dict[int, int], int, int]:
    """Weights of literals and a constant that add up to `scale` times the gate's sum on every input, and `scale`."""
    adders = _adders(graph, root, deadline)
    multiples = _multiples(graph, gate, root, adders)
    scale = lcm(*(multiple.denominator for multiple in multiples))
    terms = [(literal, scale * weight) for literal, weight in zip(gate.fanins, gate.weights, strict=True)]
    for adder, multiple in zip(adders, multiples, strict=True):
        whole = multiple.numerator * (scale // multiple.denominator)
        terms += [(adder.digit, whole), (adder.carry, 2 * whole), *((addend, -whole) for addend in adder.addends)]
    return *positive_terms(terms), scale


def _adders(graph: Graph, root: int, deadline: Deadline) -> list[Adder]:
    """The adders below the root, last first. Working downwards skips the gates inside an adder.

    Half adders that lead to no full adder are left out, since the gates of a comparison look just like them.
    """
    cuts = SmallCuts(graph, [root])
    needed = {root >> 1}
    digits: dict[Leaves, int] = {}
    carries: list[tuple[Leaves, tuple[int, ...], int]] = []
    for node in reversed(graph.cone([root])):
        if node not in needed:
            continue
        deadline.check()
        tables = list(cuts.tables(node))
        xors = {cut: 2 * node + sign for cut, table in tables if (sign := as_xor(cut, table)) is not None}
        majorities = [(cut, addends) for cut, table in tables if (addends := as_majority(cut, table))]
        if xors:
            digits |= xors
            needed.update(next(iter(xors)))
        elif majorities and node != root >> 1:  # a comparison can come down to a majority of unequal bits
            cut, addends = max(majorities, key=lambda majority: len(majority[0]))
            carries.append((cut, addends, 2 * node))
            needed.update(cut)
        else:
            needed.update(literal >> 1 for literal in graph.gates[node].fanins)
    adders, read = [], set[int]()
    for cut, addends, carry in sorted(carries, key=lambda found: -found[0][-1]):
        # A digit that nothing reads is not in the circuit, but it is part of the sum.
        digit = digits[cut] ^ (sum(addends) & 1) if cut in digits else graph.xor(addends)
        if addends[-1] > TRUE or digit >> 1 in read or carry >> 1 in read:
            adders.append(Adder(addends, digit, carry))
            read.update(cut)
    return adders


def _multiples(graph: Graph, gate: HashedGate, root: int, adders: list[Adder]) -> list[Fraction]:
    """Multiples that leave in the sum only what the final stage reads, and digits that nothing reads."""
    made = {literal >> 1 for adder in adders for literal in (adder.digit, adder.carry)}
    stop = made | {addend >> 1 for adder in adders for addend in adder.addends}
    final = {0, root >> 1} | {f >> 1 for node in graph.cone([root], stop) for f in graph.gates[node].fanins}
    excess: dict[int, _Form] = defaultdict(dict)  # by node, its coefficient in the sum so far

    def add(literal: int, form: _Form, times: int) -> None:
        total = excess[literal >> 1]
        for unknown, value in form.items():
            total[unknown] = total.get(unknown, 0) + (-times if literal & 1 else times) * value

    for literal, weight in zip(gate.fanins, gate.weights, strict=True):
        add(literal, {0: _UNIT}, weight)
    forms = []
    for number, adder in enumerate(adders, 1):
        form = {number: _UNIT}
        for literal, worth in ((adder.carry, 2), (adder.digit, 1)):
            if literal >> 1 not in excess:
                final.add(literal >> 1)
            if literal >> 1 not in final:
                form = {k: value // (worth if literal & 1 else -worth) for k, value in excess[literal >> 1].items()}
        for literal, times in ((adder.digit, 1), (adder.carry, 2), *((addend, -1) for addend in adder.addends)):
            add(literal, form, times)
        forms.append(tuple(form.items()))
    values = _solve(dict.fromkeys(tuple(form.items()) for node, form in excess.items() if node not in final))
    solved = {form: sum(value * values[k] for k, value in form) / Fraction(_UNIT) for form in set(forms)}
    return [solved[form] for form in forms]


def _solve(equations: Iterable[tuple[tuple[int, int], ...]]) -> dict[int, Fraction]:
    """Values that make the forms 0, by Gaussian elimination. A form that contradicts earlier ones is passed over."""
    pivots: dict[int, dict[int, Fraction]] = {}  # an unknown in terms of lower ones
    for equation in equations:
        row = defaultdict(Fraction, {k: Fraction(value) for k, value in equation})
        while unknown := max(row, default=0):
            factor = row.pop(unknown)
            if factor and unknown not in pivots:
                pivots[unknown] = {k: -value / factor for k, value in row.items() if value}
                break
            for k, value in pivots[unknown].items() if factor else ():
                row[k] += factor * value
    values = defaultdict(Fraction, {0: Fraction(1)})
    for unknown in sorted(pivots):
        values[unknown] = sum((value * values[k] for k, value in pivots[unknown].items()), Fraction())
    return values
