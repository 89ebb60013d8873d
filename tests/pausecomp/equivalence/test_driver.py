import os
import random
import signal
import threading
from dataclasses import replace

import numpy as np
import pytest

from circuits import CircuitBuilder, evaluate
from circuits.evaluate import pack
from circuits.families import FAMILIES
from circuits.formats import parse
from pausecomp.equivalence import diagrams, local, match, sweep
from pausecomp.equivalence.deadline import Deadline, OutOfTime
from pausecomp.equivalence.driver import find_difference
from pausecomp.equivalence.words import simulate, word_of
from tests.support.circuits import EVERY, all_inputs, random_circuit
from tests.support.pairs import LOWERINGS, mutated
from tests.support.paths import shared


def family(name, *parameters):
    return FAMILIES[name].build(*parameters)


def matched(source, target):
    """Whether matching alone, whose cost is linear, proves every output."""
    _, pairs = match.match(source, target, Deadline(60))
    return all(first == second for first, second in pairs)


def differ_on(first, second, witness):
    return (evaluate(first, [witness]) != evaluate(second, [witness])).any()


def random_pair(seed):
    rng = random.Random(seed)
    source = random_circuit(
        seed,
        inputs=rng.randint(3, 10),
        gates=rng.choice([1, 2, 5, 12]),
        fanin=rng.choice([3, 6, 14, 24]),
        weight=rng.choice([1, 3, 40]),
        kinds=rng.choice([EVERY, ("threshold",), ("xor", "threshold", "and_")]),
    )
    target = rng.choice(list(LOWERINGS.values()))(source)
    if seed % 2:  # hints, most of them wrong
        labels = [source.label(rng.randrange(len(source.ops))) for _ in range(target.num_gates)]
        target = replace(target, names=(*target.input_names, *labels))
    return source, mutated(target, seed) if seed % 3 else target


@pytest.mark.parametrize("table", [0, 14], ids=["sums and SAT", "truth tables"])
@pytest.mark.parametrize("blind", [False, True], ids=["simulated", "blind"])
def test_each_stage_agrees_with_exhaustive_evaluation(monkeypatch, table, blind):
    """Simulation would catch nearly every change first, so it is left out, or made to propose wrong matches."""
    monkeypatch.setattr(local, "_TABLE", table)
    if blind:
        rng = random.Random(0)
        monkeypatch.setattr(sweep, "_LANES", 4)
        monkeypatch.setattr(sweep, "_NODES_A_WITNESS", 1)
        monkeypatch.setattr(sweep, "_FIRST_PATTERNS", 1)
        monkeypatch.setattr(
            match._Matcher, "_patterns", lambda _, __, leaves: ([rng.getrandbits(2) for _ in leaves], 3)
        )
    verdicts = []
    for seed in range(1000 * table + 500 * blind, 1000 * table + 500 * blind + 100):
        source, target = random_pair(seed)
        rows = all_inputs(source.num_inputs)
        expected = [evaluate(circuit, rows) for circuit in (source, target)]
        graph, pairs = match.match(source, target, Deadline(60))
        words, ones = dict(zip(graph.inputs, pack(rows.T), strict=True)), (1 << len(rows)) - 1
        simulate(graph, range(1, len(graph.gates)), words, ones)
        for literals, outputs in zip(zip(*pairs, strict=True), expected, strict=True):
            assert [word_of(literal, words, ones) for literal in literals] == pack(outputs.T), seed
        by_diagrams = diagrams.satisfying_input(graph, graph.or_(map(graph.xor, pairs)), 10**7, Deadline(60))
        for witness in (by_diagrams, sweep.sweep(graph, pairs, Deadline(60))):
            assert (witness is None) == np.array_equal(*expected), seed
            assert witness is None or differ_on(source, target, witness), seed
        verdicts.append(witness is None)
    assert min(verdicts.count(True), verdicts.count(False)) > 10


@pytest.mark.parametrize("path", shared("corpus/iscas85/*.bench", "corpus/mcnc/*.pla", "corpus/mcnc/*.blif"))
def test_corpus_is_matched_with_its_lowered_form(path):
    source = parse(path.read_bytes(), path.name)
    assert matched(source, LOWERINGS["plain"](source))


@pytest.mark.parametrize("lowering", ["levels", "small"])
@pytest.mark.parametrize("name", [("majority", 1001), ("parity", 256), ("exact", 100, 30), ("random-tc0", 40)], ids=str)
def test_wide_gates_are_matched(name, lowering):
    source = family(*name)
    assert matched(source, LOWERINGS[lowering](source))


def test_an_adder_tree_for_the_next_threshold_is_refuted():
    source, target = family("threshold", 200, 101), LOWERINGS["small"](family("threshold", 200, 100))
    assert not matched(source, target)
    assert sum(find_difference(source, target, Deadline(60))) == 100


def test_a_difference_on_one_input_is_found():
    needle = [bool(bit) for bit in np.random.default_rng(1).integers(2, size=64)]

    def build(planted):
        builder = CircuitBuilder()
        wires = builder.inputs("x", 64)
        found = builder.and_(*(wire if bit else ~wire for wire, bit in zip(wires, needle, strict=True)))
        builder.output("y", builder.xor(*wires) ^ found if planted else builder.xor(*wires))
        return builder.build()

    assert find_difference(build(False), LOWERINGS["plain"](build(True)), Deadline(60)) == needle


def test_adders_of_different_structure_are_proved_equal():
    assert find_difference(family("adder", 24), family("ripple-adder", 24), Deadline(60)) is None


def test_parities_in_different_orders_are_proved_equal():
    def chain(seed):
        builder = CircuitBuilder()
        total, *rest = random.Random(seed).sample(builder.inputs("x", 100), 100)
        for wire in rest:
            total ^= wire
        builder.output("y", total)
        return LOWERINGS["plain"](builder.build())

    assert find_difference(chain(0), chain(1), Deadline(60)) is None


def hard_pair():
    return family("multiplier", 16), family("array-multiplier", 16)


def test_the_time_limit_ends_a_hard_proof():
    with pytest.raises(OutOfTime):
        find_difference(*hard_pair(), Deadline(0.3))


def test_ctrl_c_stops_the_solver(monkeypatch):
    monkeypatch.setattr(sweep, "_FIRST_EFFORT", 10**15)  # so the first hard question would never return
    running = threading.active_count()
    timer = threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT))
    deadline = Deadline(60)
    graph, pairs = match.match(*hard_pair(), deadline)  # no hashing: Ctrl-C inside the import of numba would break it
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        sweep.sweep(graph, pairs, deadline)
    timer.join()
    assert deadline.remaining > 0 and threading.active_count() == running
