"""Seeded random programs, and evaluation by the definition."""

import itertools
import operator
import random
from functools import cache

import numpy as np

from logic import Kind, Line, Program, evaluate_nodes, syntax, walk

RELATION = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


def words_up_to(alphabet, length):
    """Every word up to a length, as tuples of symbols."""
    return [word for n in range(length + 1) for word in itertools.product(alphabet, repeat=n)]


def naive_values(root, word):
    """A node at the positions 0 to n of a sequence of symbols, in quadratic time."""

    @cache
    def at(node, i):
        kind, args = node.kind, node.args
        if kind is Kind.COUNT:
            return sum(at(args[0], j) for j in range(1, i + 1))
        if kind is Kind.PREV:
            return i - node.value >= 1 and at(args[0], i - node.value)
        here = [at(arg, i) for arg in args]
        return {
            Kind.TRUE: lambda: True,
            Kind.FALSE: lambda: False,
            Kind.SYMBOL: lambda: i >= 1 and word[i - 1] == node.value,
            Kind.MOD: lambda: (i - node.value[1]) % node.value[0] == 0,
            Kind.NOT: lambda: not here[0],
            Kind.AND: lambda: all(here),
            Kind.OR: lambda: any(here),
            Kind.COMPARE: lambda: RELATION[node.value](*here),
            Kind.CONSTANT: lambda: node.value,
            Kind.SUM: lambda: sum(map(operator.mul, node.value, here)),
            Kind.MIN: lambda: min(here),
            Kind.MAX: lambda: max(here),
            Kind.CONDITIONAL: lambda: here[1] if here[0] else here[2],
        }[kind]()

    return [at(root, i) for i in range(len(word) + 1)]


def naive_accepts(program, word):
    return naive_values(program.accept, word)[-1]


def random_program(seed, depth=None, alphabet=None, mod=True, prev=True, cases=True):
    """A program of exactly this modal depth (by default 1 to 5) that accepts 15% to 85% of short random words.

    `mod`, `prev` and `cases` (conditionals, min and max) say which operators may occur. Every line is used.
    """
    rng = random.Random(seed)
    depth = rng.randint(1, 5) if depth is None else depth
    alphabet = tuple(alphabet or "abc"[: rng.randint(2, 3)])
    grower = _Grower(rng, alphabet, mod, prev, cases)
    for level in range(depth + 1):
        for _ in range(rng.randint(2, 3)):
            grower.grow(level)
    used = set(walk(grower.pool[-1:]))
    nodes = dict.fromkeys(node for node in grower.pool[:-1] if node in used)
    lines = [Line(f"p{index}", node) for index, node in enumerate(nodes)]
    return Program(f"random{seed}", alphabet, (*lines, Line("accept", grower.pool[-1])))


class _Grower:
    """Adds formulas to a pool, level by level, keeping only those whose value varies."""

    def __init__(self, rng, alphabet, mod, prev, cases):
        self.rng, self.alphabet, self.mod, self.prev, self.cases = rng, alphabet, mod, prev, cases
        self.pool = [syntax.symbol(symbol) for symbol in alphabet]
        self.sample = np.random.default_rng(rng.getrandbits(32)).integers(len(alphabet), size=(48, 14))

    def grow(self, level):
        for _ in range(1000):
            node = self.formula(level)
            if node.depth == level:
                share = evaluate_nodes([node], self.alphabet, self.sample)[0][:, 6:].mean(axis=0)
                if share.min() > 0.15 and share.max() < 0.85:
                    self.pool.append(node)
                    return
        raise AssertionError("no formula varies; the alphabet needs two symbols")

    def earlier(self, level):
        """A formula of depth at most `level`, most often of just that depth."""
        rng, draw = self.rng, self.rng.random()
        if self.mod and draw < 0.12:
            return syntax.mod(rng.randint(2, 4), rng.randint(0, 3))
        if draw > 0.94:
            return rng.choice([syntax.TRUE, syntax.TRUE, syntax.FALSE])
        lowest = level if draw < 0.65 else 0
        return rng.choice([node for node in self.pool if lowest <= node.depth <= level])

    def formula(self, level):
        rng = self.rng
        parts = [self.atom(level) for _ in range(rng.choice([1, 1, 2]))]
        parts += [self.earlier(max(level - 1, 0)) for _ in range(rng.choice([0, 0, 1]))]
        parts = [syntax.not_(part) if rng.random() < 0.25 else part for part in parts]
        return rng.choice([syntax.and_, syntax.or_])(*parts)

    def atom(self, level):
        rng = self.rng
        if level == 0:
            return self.earlier(0)
        if self.prev and rng.random() < 0.15:
            return syntax.prev(self.earlier(level - 1), rng.choice([1, 1, 2, 3]))
        return syntax.compare(self.term(level, 2), rng.choice(syntax.RELATIONS), self.term(level, 1))

    def term(self, level, room):
        rng, draw = self.rng, self.rng.random()
        if room and draw < 0.3:
            factors = rng.choices([1, 1, -1, -1, 2, -2, 3], k=rng.randint(1, 3))
            return syntax.weighted_sum((factor, self.term(level, room - 1)) for factor in factors)
        if room and self.cases and draw < 0.5:
            left, right = self.term(level, room - 1), self.term(level, room - 1)
            if draw < 0.4:
                return rng.choice([syntax.minimum, syntax.maximum])(left, right)
            test = self.earlier(level - 1) if draw < 0.47 else syntax.compare(left, "<", self.term(level, 0))
            return syntax.conditional(test, left, right)
        return syntax.constant(rng.randint(-1, 4)) if draw > 0.8 else syntax.count(self.earlier(level - 1))


def random_expression(rng, depth=4):
    """A regular expression over a, b and c. Stars are kept small, or few of the languages would be definable."""
    kind = rng.random()
    if depth == 0 or kind < 0.12:
        return "".join(rng.choices("abc", k=rng.choice([1, 1, 2, 3])))
    if kind < 0.7:
        return ("{}{}" if kind < 0.5 else "({}|{})").format(*(random_expression(rng, depth - 1) for _ in range(2)))
    inner = random_expression(rng, min(depth - 1, rng.randrange(3)))
    return f"({inner}){rng.choice(['*', '*', '*', '+', '?', '{2}', '{,2}'])}"
