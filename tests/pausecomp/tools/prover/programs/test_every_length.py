import os
import random
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import logic
import pausecomp
from bench import programs as study
from logic.regular import of_expression
from pausecomp.equivalence.deadline import Deadline, interruptible
from pausecomp.tools.prover import prove
from pausecomp.tools.prover.programs import invariant, runs
from pausecomp.tools.prover.programs.boxes import Boxes
from pausecomp.tools.prover.programs.counters import Counters
from pausecomp.tools.prover.programs.pair import Pair
from pausecomp.tools.prover.programs.solver import Z3Solver
from pausecomp.tools.prover.programs.states import Listing
from tests.support.compiled import random_words
from tests.support.paths import DATA
from tests.support.programs import random_program

WINDOW = " + ".join(f'(prev("a", {k}) ? 1 : 0)' for k in range(1, 13))
HEIGHT = 'h := #["("] - #[")"]; '


def source(given):
    if given.endswith((".crasp", ".cr")):
        return pausecomp.read(DATA / given)
    if '"' not in given and ":" in given:
        return pausecomp.read(given)
    return logic.parse(given, alphabet="( )" if HEIGHT in given else "a b")


def parts(first, second):
    pair = Pair.of(first, second, ("first", "second"))
    return pair, Counters(pair.alphabet, pair.differ, Deadline(600))


def confirmed(proof, first, second):
    assert proof.verdict == "different" and not proof
    word = proof.counterexample
    assert logic.evaluate(first, [word]) != logic.evaluate(second, [word])
    return word


@pytest.mark.parametrize(
    "sides",
    [
        *((f"{name}.crasp", f"{name}_steps.crasp") for name in ("anbncn", "hello", "astar_bstar", "astar_bstar_astar")),
        ("dyck1.crasp", "dyck1_formula.crasp"),
        ("dyck1_lm.crasp", "dyck1.crasp"),
        ("dyck:depth=20", HEIGHT + "#[h = -1] + #[h = 21] = 0 and h = 0"),
        ("blocks:5", '#["a" and not prev("a")] = 3 and "a" and #["b" and #[true] = 1] = 0'),
        ('min(#["a"], #["b"]) > 5', '#["a" and #["a"] <= #["b"] or "b" and #["b"] <= #["a"]] > 5'),
        ('#["a" and #["b"] >= 1] = 0', '#["a" and prev("b")] = 0'),
        ('prev(prev(not "a"))', 'prev("b", 2)'),
        ("mod(2, 0)", "2 * #[mod(2, 0)] = #[true]"),
        ("#[mod(20, 0)] >= 7", "#[true] >= 140"),
        ('prev("a", 5000)', 'prev(prev("a", 2000), 3000)'),
        (f"#[{WINDOW} >= 9] = 0", '#[#[prev("a")] - #[prev("a", 13)] >= 9] = 0'),
        ('prev(#["a"] > #["b"], 3)', '#[prev("a", 3)] > #[prev("b", 3)]'),
    ],
)
def test_equal_programs_are_proved(sides):
    proof = prove(source(sides[0]), against=source(sides[1]))
    assert proof and proof.reason.endswith("at every length")


@pytest.mark.parametrize(
    ("sides", "shortest"),
    [
        (('#["a"] >= 40', '#["a"] >= 41'), 40),
        (("dyck1.crasp", "dyck:depth=20"), 42),
        (("blocks:12", "blocks:14"), 12),
        (('#[prev("a", 2)] >= 30', '#["a"] >= 30 and #[true] >= 30'), 30),
    ],
)
def test_a_long_difference_is_found_at_its_length(sides, shortest):
    first, second = map(source, sides)
    proof = prove(first, against=second)
    assert len(confirmed(proof, first, second)) == shortest and "agree on shorter words" in proof.reason


@pytest.mark.parametrize(
    "sides",
    [
        ('#["a"] >= 100000', '#["a"] >= 100001'),
        ('prev("a", 100)', 'prev("a", 101)'),
        ('mod(97, 0) and #["a"] > #["b"]', "false"),
    ],
)
def test_a_difference_at_large_numbers_is_confirmed(sides):
    first, second = map(source, sides)
    assert len(confirmed(prove(first, against=second), first, second)) >= 97


@pytest.mark.parametrize(
    ("formula", "size"),
    [
        ('#["a"] = 100000', 1),
        ('prev("a", 500) and not prev("a", 501) and #["b"] > 3', 1),
        ('mod(101, 5) and mod(103, 7) and #["a"] = 3 * #["b"]', 1),
        ('#["a" and prev("b")] = 300 and #["a"] = 1234 and #["b"] = 777', 2),
    ],
)
def test_runs_reach_large_numbers(formula, size):
    program = source(formula)
    search = runs.searches(Pair.of(program, source("false"), ("", "")), Deadline(600))[size - 1]
    assert logic.evaluate(program, [next(word for word in search if word is not None)])


def test_spacer_alone_proves_and_doubts():
    outcomes = []
    for other in ('#["a" and prev("b")] = 0', '#["a" and prev("b")] <= 1'):
        _, counters = parts(source("astar_bstar.crasp"), source(other))
        with invariant.search_for_invariant(counters.horn_clauses()) as outcome:
            while outcome() is None:
                time.sleep(0.02)
            outcomes.append(outcome())
    assert outcomes == [invariant.FOUND, invariant.NONE]


def test_listing_states_agrees_with_trying_every_word():
    """Without the short words that `prove` tries first, so that every claim of the listing is put to the test."""
    every, lengths = np.indices((2,) * 12, np.int32).reshape(12, -1).T, []
    for seed in range(40):
        first = random_program(seed, 1 + seed % 2, "ab")
        pair, counters = parts(first, study.variant(first, random.Random(seed)))
        differ = logic.evaluate_nodes([pair.differ], pair.alphabet, every)[0][:, 1:].any(0)
        agreed = [0]
        listing = Listing(pair, agreed.append)
        steps = zip(range(60), listing.search(counters), strict=False)
        word = next((word for _, word in steps if word is not None), None)
        assert not differ[: max(agreed)].any()
        if listing.complete:
            assert not differ.any() and pair.difference_in(random_words(first, 16, 200)) is None
            lengths.append(None)
        elif word is not None and len(word):
            lengths.append(len(word))
            assert len(word) == max(agreed) + 1
    assert None in lengths and len(set(lengths)) > 4


def test_no_verdict_on_a_changed_program_contradicts_evaluation():
    counts = study.study(study.changed_node, range(8), 60)
    assert not counts["contradicted"] and counts["proved"] and counts["different"]


def test_what_is_out_of_reach_is_undecided_and_leaves_no_process(monkeypatch):
    children, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *given, **named: children.append(start(*given, **named)) or children[-1]
    )
    proof = prove(source('#["a"] >= 10000000000'), against=source('#["a"] > 10000000000'), time_limit=1)
    assert proof.verdict == "undecided" and "agree on all words up to length" in proof.reason
    assert all(child.poll() is not None for child in children)


def assert_stopped_by_ctrl_c(work, after):
    running, timer = threading.active_count(), threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        work()
    timer.join()
    assert threading.active_count() == running


@pytest.mark.parametrize("after", [0.1, 0.3, 0.6])
def test_ctrl_c_stops_a_proof(after):
    first, second = source('#["a"] >= 10000000000'), source('#["a"] > 10000000000')
    assert_stopped_by_ctrl_c(lambda: prove(first, against=second, time_limit=60), after)


def test_ctrl_c_stops_z3():
    import z3

    solver, deadline = Z3Solver(), Deadline(60)
    pigeons = [z3.Int(f"p{number}", solver.context) for number in range(30)]
    solver.add(z3.Distinct(pigeons), *(z3.And(hole >= 0, hole < 29) for hole in pigeons))
    assert_stopped_by_ctrl_c(lambda: interruptible(lambda: solver.find(60)), 0.3)
    assert deadline.remaining > 0


def test_z3_is_imported_on_use():
    code = "import sys, pausecomp; pausecomp.prove('dyck', against='dyck', up_to=2); assert 'z3' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("((ab)+b+){3}",) * 2, ("((ab)+b+){2}", "((ab)+b+){2}|(ab){20}a"), ("a*b*", "a{,30}b*"), ("(ab)*", "(ab)*|b{25}")],
)
def test_ranges_of_the_counters_prove_a_program_equal_to_its_automaton_and_to_no_other(ours, theirs):
    pair = Pair.of(pausecomp.from_regex(ours), of_expression(theirs).as_program(), ("ours", "theirs"))
    boxes = Boxes()
    list(boxes.search(Counters(pair.alphabet, pair.differ, Deadline())))
    assert boxes.complete == (ours == theirs)
