"""The standard families of circuits, by name. Buses are least significant bit first."""

from collections.abc import Callable
from dataclasses import dataclass

from circuits.circuit import Circuit
from circuits.families import arithmetic, basic, counting, layered, parity

__all__ = ["FAMILIES", "Family"]


@dataclass(frozen=True)
class Family:
    """`build` takes the parameters, and `max_gates` by keyword."""

    build: Callable[..., Circuit]
    summary: str
    kind: str  # the class that these circuits belong to
    depth: str  # in threshold gates under the default lowering; less for the smallest n
    size: str  # in wires


FAMILIES: dict[str, Family] = {
    "and": Family(basic.and_, "all n inputs are 1", "AC0", "1", "O(n)"),
    "or": Family(basic.or_, "some of n inputs is 1", "AC0", "1", "O(n)"),
    "equal": Family(basic.equal, "a = b, for n-bit numbers", "AC0", "2", "O(n)"),
    "compare": Family(basic.compare, "a > b, for n-bit numbers", "AC0", "3", "O(n^2)"),
    "adder": Family(arithmetic.adder, "a + b by carry-lookahead", "AC0", "6", "O(n^2)"),
    "mux": Family(basic.mux, "x[s], one of n inputs", "AC0", "2", "O(n log n)"),
    "onehot": Family(basic.onehot, "exactly one of n inputs is 1", "AC0", "3", "O(n log n)"),
    "achilles": Family(basic.achilles, "AND of the ORs of pairs of inputs", "AC0", "2", "O(n)"),
    "tribes": Family(layered.tribes, "OR of n disjoint ANDs", "AC0", "2", "O(n width)"),
    "sipser": Family(layered.sipser, "tree of alternating ANDs and ORs of fan-in n", "AC0", "depth", "O(n^depth)"),
    "dnf": Family(layered.dnf, "random k-DNF", "AC0", "2", "O(k terms)"),
    "cnf": Family(layered.cnf, "random k-CNF", "AC0", "2", "O(k clauses)"),
    "random-ac0": Family(layered.random_ac0, "random layers of ANDs and ORs", "AC0", "depth", "O(size fanin)"),
    "majority": Family(counting.majority, "more than half of n inputs are 1", "TC0", "1", "O(n)"),
    "threshold": Family(counting.threshold, "at least k of n inputs are 1", "TC0", "1", "O(n)"),
    "exact": Family(counting.exact, "exactly k of n inputs are 1", "TC0", "2", "O(n)"),
    "parity": Family(parity.parity, "an odd number of n inputs are 1", "TC0", "2 to O(log n)", "O(n^2) to O(n)"),
    "mod": Family(counting.mod, "the number of ones is r modulo m", "TC0", "2", "O(n^2/m)"),
    "popcount": Family(counting.popcount, "the number of ones, in binary", "TC0", "2", "O(n^2)"),
    "sort": Family(counting.sort, "n bits sorted, zeros first", "TC0", "1", "O(n^2)"),
    "sum": Family(arithmetic.sum_, "the sum of n numbers", "TC0", "10", "O(n^2 bits + bits^2)"),
    "multiplier": Family(arithmetic.multiplier, "a * b in constant depth", "TC0", "11", "O(n^3)"),
    "inner-product": Family(counting.inner_product, "the inner product of a and b modulo 2", "TC0", "3", "O(n^2)"),
    "random-tc0": Family(layered.random_tc0, "random layers of weighted thresholds", "TC0", "depth", "O(size fanin)"),
    "ripple-adder": Family(arithmetic.ripple_adder, "a + b by ripple-carry", "P/poly", "O(n)", "O(n)"),
    "array-multiplier": Family(arithmetic.array_multiplier, "a * b by rows of adders", "P/poly", "O(n)", "O(n^2)"),
    "table": Family(basic.table, "a truth table in hexadecimal, minimised", "any", "2", "O(n 2^n)"),
}
