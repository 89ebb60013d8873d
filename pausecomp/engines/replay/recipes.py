"""Each Boolean function in terms of one bitwise operation, (a & b) ^ c, so that a tape replays without branching."""

from collections import defaultdict, deque
from functools import lru_cache

from pausecomp.engines.replay.gates import FALSE, TRUE, AtLeast, Function, TruthTable, all_rows, cofactors, rows_with

SEARCHED = 4  # for so few arguments, every way to split a function is tried


def recipe(function: Function) -> list[int]:
    """The number of operations, the three literals of each, and the result. Nodes are numbered as in a `GateList`."""
    steps = _Operations(function.arity if isinstance(function, TruthTable) else len(function.weights))
    result = steps.lookup(function.truth) if isinstance(function, TruthTable) else steps.at_least(function)
    return [len(steps.made), *(literal for operation in steps.made for literal in operation), result]


class _Operations:
    def __init__(self, arity: int) -> None:
        self.made: dict[tuple[int, int, int], int] = {}
        self._arity = arity
        self._known: dict[int, int] = {0: FALSE}  # by truth table

    def and_xor(self, a: int, b: int, c: int = FALSE) -> int:
        if FALSE in (a, b):
            return c
        if TRUE in (a, b) and c <= TRUE:
            return a ^ b ^ 1 ^ c
        return self.made.setdefault((a, b, c), 2 * (1 + self._arity + len(self.made)))

    def lookup(self, truth: int) -> int:
        """f = (x & (f₀ ^ f₁)) ^ f₀, and the same with x negated."""
        if truth & 1:
            return self.lookup(truth ^ all_rows(self._arity)) ^ 1
        if truth not in self._known:
            _, literal, change, rest = _best_split(truth, self._arity)
            self._known[truth] = self.and_xor(literal, self.lookup(change), self.lookup(rest))
        return self._known[truth]

    def at_least(self, gate: AtLeast) -> int:
        arguments = range(2, 2 + 2 * self._arity, 2)
        if gate.is_or or gate.is_and:
            result = TRUE
            for argument in arguments:
                result = self.and_xor(result, argument ^ gate.is_or)
            return result ^ gate.is_or
        # Add up the weights with full adders, a binary place at a time, and compare each digit as it comes.
        places: dict[int, deque[int]] = defaultdict(deque)
        for argument, weight in zip(arguments, gate.weights, strict=True):
            for place in range(weight.bit_length()):
                places[place].extend([argument] * (weight >> place & 1))
        reached = TRUE
        for place in range(sum(gate.weights).bit_length()):
            bits = places[place]
            while len(bits) > 1:
                a, b, c = bits.popleft(), bits.popleft(), bits.popleft() if bits else FALSE
                either = self.and_xor(a, TRUE, b)
                bits.append(self.and_xor(either, TRUE, c))
                places[place + 1].append(self.and_xor(either, c, self.and_xor(a, b)))
            digit, spare = bits[0] if bits else FALSE, 1 - (gate.threshold >> place & 1)
            reached = self.and_xor(digit ^ spare, reached ^ spare) ^ spare  # AND where the threshold has a 1, else OR
        return reached


@lru_cache(maxsize=1 << 16)
def _best_split(truth: int, arity: int) -> tuple[int, int, int, int]:
    """For a function that is not constant: about how many operations it takes, a literal, f₀ ^ f₁ and the rest."""
    support = _support(truth, arity)
    splits = []
    for argument in support:
        low, high = cofactors(truth, argument, arity)
        for negated, rest in enumerate((low, high)):
            is_literal = truth in (rows_with(argument, arity), rows_with(argument, arity) ^ all_rows(arity))
            cost = (
                0
                if is_literal
                else 1 + sum(_cost(part, arity, len(support) <= SEARCHED) for part in (low ^ high, rest))
            )
            splits.append((cost, 2 * (1 + argument) + negated, low ^ high, rest))
    return min(splits)


def _cost(truth: int, arity: int, searched: bool) -> int:
    if truth in (0, all_rows(arity)):
        return 0
    return _best_split(truth, arity)[0] if searched else 1 << len(_support(truth, arity))


@lru_cache(maxsize=1 << 16)
def _support(truth: int, arity: int) -> list[int]:
    return [argument for argument in range(arity) if len(set(cofactors(truth, argument, arity))) == 2]
