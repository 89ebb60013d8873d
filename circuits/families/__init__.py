"""The standard families of circuits, by name. Buses are least significant bit first."""

from circuits.families import arithmetic, basic, counting, iterated, layered, parity
from circuits.families.common import CircuitFamily as Family
from pausecomp.basics.family import by_name

FAMILIES = by_name(
    Family("and", basic.and_, "all n inputs are 1", "AC0", "1", "O(n)"),
    Family("or", basic.or_, "some of n inputs is 1", "AC0", "1", "O(n)"),
    Family("equal", basic.equal, "a = b, for n-bit numbers", "AC0", "2", "O(n)"),
    Family("compare", basic.compare, "a > b, for n-bit numbers", "AC0", "3", "O(n^2)"),
    Family("adder", arithmetic.adder, "a + b by carry-lookahead", "AC0", "6", "O(n^2)"),
    Family("mux", basic.mux, "x[s], one of n inputs", "AC0", "2", "O(n log n)"),
    Family("onehot", basic.onehot, "exactly one of n inputs is 1", "AC0", "3", "O(n log n)"),
    Family("achilles", basic.achilles, "AND of the ORs of pairs of inputs", "AC0", "2", "O(n)"),
    Family("tribes", layered.tribes, "OR of n disjoint ANDs", "AC0", "2", "O(n width)"),
    Family("sipser", layered.sipser, "tree of alternating ANDs and ORs of fan-in n", "AC0", "depth", "O(n^depth)"),
    Family("dnf", layered.dnf, "random k-DNF", "AC0", "2", "O(k terms)"),
    Family("cnf", layered.cnf, "random k-CNF", "AC0", "2", "O(k clauses)"),
    Family("random-ac0", layered.random_ac0, "random layers of ANDs and ORs", "AC0", "depth", "O(size fanin)"),
    Family("majority", counting.majority, "more than half of n inputs are 1", "TC0", "1", "O(n)"),
    Family("threshold", counting.threshold, "at least k of n inputs are 1", "TC0", "1", "O(n)"),
    Family("exact", counting.exact, "exactly k of n inputs are 1", "TC0", "2", "O(n)"),
    Family("parity", parity.parity, "an odd number of n inputs are 1", "TC0", "2 to O(log n)", "O(n^2) to O(n)"),
    Family("mod", counting.mod, "the number of ones is r modulo m", "TC0", "2", "O(n^2/m)"),
    Family("popcount", counting.popcount, "the number of ones, in binary", "TC0", "2", "O(n^2)"),
    Family("sort", counting.sort, "n bits sorted, zeros first", "TC0", "1", "O(n^2)"),
    Family("sum", arithmetic.sum_, "the sum of n numbers", "TC0", "10", "O(n^2 bits + bits^2)"),
    Family("multiplier", arithmetic.multiplier, "a * b in constant depth", "TC0", "11", "O(n^3)"),
    Family("inner-product", counting.inner_product, "the inner product of a and b modulo 2", "TC0", "3", "O(n^2)"),
    Family("random-tc0", layered.random_tc0, "random layers of weighted thresholds", "TC0", "depth", "O(size fanin)"),
    Family("permutations", iterated.permutations, "n permutations of 5, composed", "NC1", "O(n) or O(log n)", "O(n)"),
    Family("squaring", iterated.squaring, "x squared n times modulo p", "P/poly", "O(n)", "O(n p log p)"),
    Family("ripple-adder", arithmetic.ripple_adder, "a + b by ripple-carry", "P/poly", "O(n)", "O(n)"),
    Family("array-multiplier", arithmetic.array_multiplier, "a * b by rows of adders", "P/poly", "O(n)", "O(n^2)"),
    Family("table", basic.table, "a truth table in hexadecimal, minimised", "any", "2", "O(n 2^n)"),
)
