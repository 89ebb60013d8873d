"""Brings programs into normal form, node by node."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from logic import EOS, Kind, Node, Program, walk
from pausecomp.basics.errors import InputError
from pausecomp.lowering.program.booleans import Booleans
from pausecomp.lowering.program.normal import Bit, Form, Guards, Literal, Lookup, in_order
from pausecomp.lowering.program.terms import Term, Terms, total

Carried = Mapping[str, NDArray[np.bool_]]  # by name, a Boolean for each position of a period


@dataclass(frozen=True)
class Output:
    """A conjunction or its negation. That is a linear threshold, so the readout computes it."""

    literals: Guards
    positive: bool
    inlined: frozenset[Bit] = frozenset()  # the conjunctions that it stands in for


@dataclass(frozen=True)
class Translated:
    """One program in normal form."""

    program: Program
    literals: dict[Node, Literal]
    kept: dict[Node, Form]  # the count terms that have a pair of their own
    output: Output


@dataclass(frozen=True)
class Translation:
    alphabet: tuple[str, ...]
    programs: list[Translated]
    allowed: list[Literal]  # of a language model: whether each symbol, and then EOS, may come next
    booleans: Booleans
    terms: Terms
    keep_all: bool
    carried: dict[str, Lookup]  # kept through every stage, in channels of these names, although nothing reads them


def translate(
    programs: Sequence[Program],
    keep_all: bool,
    carried: Carried | None = None,
    makers: tuple[type[Booleans], type[Terms]] = (Booleans, Terms),
) -> Translation:
    alphabet = tuple(dict.fromkeys(symbol for program in programs for symbol in program.alphabet))
    booleans = makers[0](len(alphabet), keep_all)
    terms = makers[1](booleans, keep_all)
    translated = [_Translator(booleans, terms, alphabet, keep_all).run(program) for program in programs]
    writers = [each for each in translated if each.program.next]
    if len(writers) > 1:
        raise InputError("several programs have `next` lines, but a model has one output head; compile them apart")
    allowed = []
    for writer in writers:
        rules = {rule.name: writer.literals[rule.node] for rule in writer.program.next}
        allowed = [rules.get(symbol, ~booleans.true) for symbol in (*alphabet, EOS)]
    tables = {name: booleans.at_positions(holds) for name, holds in (carried or {}).items()}
    return Translation(alphabet, translated, allowed, booleans, terms, keep_all, tables)


class _Translator:
    def __init__(self, booleans: Booleans, terms: Terms, alphabet: Sequence[str], keep_all: bool) -> None:
        self._booleans, self._terms, self._keep_all = booleans, terms, keep_all
        self._codes = {symbol: code for code, symbol in enumerate(alphabet)}
        self._literal: dict[Node, Literal] = {}
        self._term: dict[Node, Term] = {}

    def run(self, program: Program) -> Translated:
        named = set(program.named.values())
        used = [program.accept, *(rule.node for rule in program.next)]
        kept = {}
        for node in program.nodes if self._keep_all else walk(used):
            if node.is_formula:
                self._literal[node] = self._formula(node)
                continue
            term = self._count_term(node)
            wanted = self._keep_all and (node.kind is Kind.COUNT or node in named)
            if wanted and (held := term if node.kind is Kind.COUNT else self._terms.held(term)):
                term, kept[node] = held, self._terms.form(held.coefficients)
            self._term[node] = term
        return Translated(program, self._literal, kept, self._output(program.accept))

    def _formula(self, node: Node) -> Literal:
        booleans = self._booleans
        if node.kind is Kind.COMPARE:
            return self._terms.compare(self._term[node.args[0]], node.value, self._term[node.args[1]])
        args = [self._literal[arg] for arg in node.args]
        match node.kind:
            case Kind.TRUE | Kind.FALSE:
                return booleans.constant(node.kind is Kind.TRUE)
            case Kind.SYMBOL:
                return booleans.symbol(self._codes[node.value])
            case Kind.MOD:
                return booleans.mod(*node.value)
            case Kind.PREV:
                return booleans.prev(args[0], node.value)
            case Kind.NOT:
                return booleans.all([~args[0]]) if self._keep_all else ~args[0]
            case Kind.AND:
                return booleans.all(args)
            case _:
                return booleans.any(args)

    def _count_term(self, node: Node) -> Term:
        args = [self._term[arg] for arg in node.args if not arg.is_formula]
        match node.kind:
            case Kind.CONSTANT:
                return Term({}, node.value)
            case Kind.COUNT:
                return self._terms.count(self._literal[node.args[0]])
            case Kind.SUM:
                return total(zip(node.value, args, strict=True))
            case Kind.MAX:
                return self._terms.maximum(args)
            case Kind.MIN:
                return -self._terms.maximum([-arg for arg in args])
            case _:
                return self._terms.conditional(self._literal[node.args[0]], *args)

    def _output(self, node: Node) -> Output:
        if self._keep_all:
            return Output((self._literal[node],), True)
        positive = True
        while node.kind is Kind.NOT:
            node, positive = node.args[0], not positive
        conjunction = node.kind is not Kind.OR
        literals: set[Literal] = set()
        pending, seen, inlined = [(node, conjunction)], set(), set()
        while pending:
            node, sign = item = pending.pop()
            if item in seen:
                continue
            seen.add(item)
            literal = self._literal[node]
            if node.kind is Kind.NOT:
                pending.append((node.args[0], not sign))
            elif node.kind is (Kind.AND if sign else Kind.OR) and literal.bit.level:
                inlined.add(literal.bit)
                pending.extend((arg, sign) for arg in node.args)
            else:
                literals.add(literal if sign else ~literal)
        return Output(in_order(literals), positive == conjunction, frozenset(inlined))
