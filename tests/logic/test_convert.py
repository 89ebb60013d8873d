import re

import numpy as np
import pytest

from logic import (
    Kind,
    ProgramBuilder,
    evaluate,
    evaluate_nodes,
    format_program,
    parse,
    to_formula,
    to_steps,
)
from logic.families import dyck
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import size_limits
from tests.support.programs import random_program, words_up_to

PURE = {Kind.SYMBOL, Kind.NOT, Kind.AND, Kind.COMPARE, Kind.COUNT, Kind.SUM, Kind.CONSTANT}


def assert_same_everywhere(program, other):
    codes = np.random.default_rng(0).integers(len(program.alphabet), size=(40, 14))
    assert other.alphabet == program.alphabet
    assert [rule.name for rule in other.next] == [rule.name for rule in program.next]
    ours, theirs = (evaluate_nodes([p.accept, *(r.node for r in p.next)], p.alphabet, codes) for p in (program, other))
    assert np.array_equal(ours, theirs)


def assert_only_the_papers_arithmetic(program):
    assert {node.value for node in program.nodes if node.kind is Kind.COMPARE} <= {"<="}
    assert {node.value for node in program.nodes if node.kind is Kind.CONSTANT} <= {1}
    assert {node.value for node in program.nodes if node.kind is Kind.SUM} <= {(1, 1), (1, -1)}


@pytest.mark.parametrize("seed", range(30))
def test_random_programs_print_and_convert(seed):
    program = random_program(seed)
    printed = parse(format_program(program))
    assert printed.accept is program.accept
    assert program.named.items() <= printed.named.items()

    formula = parse(format_program(program, "formula"))
    assert formula.accept is to_formula(program).accept
    assert {node.kind for node in formula.nodes} <= PURE | {Kind.MOD, Kind.PREV}
    assert formula.modal_depth <= program.modal_depth

    steps = parse(format_program(program, "steps"))
    assert steps.accept is to_steps(program).accept
    assert set(steps.nodes) == set(steps.named.values())
    assert all(len(node.args) <= 2 or node.kind is Kind.CONDITIONAL for node in steps.nodes)
    assert steps.modal_depth == program.modal_depth
    for converted in (formula, steps):
        assert_only_the_papers_arithmetic(converted)
        assert_same_everywhere(program, converted)


@pytest.mark.parametrize("form", ["crasp", "formula", "steps"])
@pytest.mark.parametrize(
    "program",
    [
        dyck(2),
        parse('ok := #["a"] > 1\nnext "a" := not ok\nnext "b" := #[ok] < 2\nnext EOS := ok'),
        parse('alphabet: "\\"" "\\\\" // x\n"\\"" or "\\\\"'),
        parse('alphabet: "//" "a,b" } _ Q_a é\n#["//" or "a,b"] > #["}"] + #["_"] - #["Q_a" or "é"]'),
        parse('Q_b := #["b"]\nP1 := "a"\nC1 := 3\nt1 := P1 or Q_b > C1'),
        parse('i := #["a"]\nj := #["b"]\n#[j <= i] > 1 and #[j <= i] > (i)'),
        parse('and = "a"\nmod = # and\nmod = mod + 1\nnot = mod > 2 || "b"', "p.cr"),
        parse('-(2) * -3 - -1 * 2 > 0 * #["a"] - (-#["b"])'),
    ],
)
def test_awkward_programs_survive(program, form):
    assert_same_everywhere(program, parse(format_program(program, form)))


def counts(number):
    return [f'#["a" and mod({number}, {k}) or "b" and mod({k + 2}, 1)]' for k in range(number)]


@pytest.mark.parametrize(
    ("text", "longest"),
    [
        (" + ".join(f"({count} > 1 ? 1 : 0)" for count in counts(20)) + " > 10", 40_000),
        (f'max({", ".join(counts(12))}) > #["a"]', 4_000),
        (" and ".join(f"({count} > 0 or {count} < #[true] - 9)" for count in counts(20)), 8_000),
        (f'{10**40} * #["a"] > #["b"]', 8_000),
    ],
    ids=["20 conditionals", "max of 12", "40 comparisons", "a large factor"],
)
def test_formulas_stay_small(text, longest):
    program = parse(text)
    printed = format_program(program, "formula")
    assert len(printed) < longest
    assert_same_everywhere(program, parse(printed))


def test_too_many_cases_are_refused():
    program = parse(" + ".join(f"(mod(50, {k}) ? {count} : 0)" for k, count in enumerate(counts(40))) + " > 10")
    with size_limits(cases=10_000), pytest.raises(InputError, match="limit of 10,000; raise it with --limit cases=N"):
        to_formula(program)


@pytest.mark.parametrize("form", ["crasp", "formula", "steps"])
def test_deep_and_much_shared_programs(form):
    b = ProgramBuilder()
    formula = b.symbol("a")
    for _ in range(400):
        formula = (b.where(formula, 1, 0) > 0) & (formula | False)
    text = format_program(b.build(formula), form)
    assert len(text) < 200_000
    assert evaluate(parse(text), words_up_to("a", 1)).tolist() == [False, True]


def test_steps_are_in_the_papers_notation():
    lines = format_program(parse('#["a"] <= #["b"]'), "steps").splitlines()
    assert lines[1:3] == ["P1(i) := Q_a(i)", "C1(i) := #[j ≤ i] P1(j)"]
    assert re.fullmatch(r"accept\(i\) := C1\(i\) ≤ C2\(i\)", lines[-1])
