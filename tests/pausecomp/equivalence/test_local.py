import itertools

import pytest

from pausecomp.equivalence import local
from pausecomp.equivalence.deadline import Deadline
from pausecomp.equivalence.graph import Graph
from pausecomp.equivalence.load import load
from pausecomp.equivalence.local import equal_nearby
from pausecomp.equivalence.words import truth_table
from tests.support.circuits import random_circuit


def test_nodes_that_are_found_equal_nearby_are_equal():
    found = 0
    for seed in range(30):
        graph = Graph(4)
        load(graph, random_circuit(seed, inputs=4, gates=20, outputs=10), lambda literal, *_: literal)
        tables = [truth_table(graph, literal, graph.inputs) for literal in range(2 * len(graph.gates))]
        for first, second in itertools.combinations(range(len(tables)), 2):
            if equal_nearby(graph, first, second):
                assert tables[first] == tables[second], seed
                found += 1
    assert found > 30


@pytest.mark.parametrize("gates", [1, 4, 300])
def test_a_window_of_any_size_shows_only_what_is_true(gates, monkeypatch):
    monkeypatch.setattr(local, "_WINDOW", gates)
    for seed in range(4):
        graph = Graph(3)
        load(graph, random_circuit(seed, inputs=3, gates=10, outputs=10), lambda literal, *_: literal)
        tables = [truth_table(graph, literal, graph.inputs) for literal in range(2 * len(graph.gates))]
        for first, second in itertools.combinations(range(0, len(tables), 2), 2):
            shown, is_true = (
                local.equal_in_window(graph, first, second, 10**5, Deadline()),
                tables[first] == tables[second],
            )
            assert shown == is_true if gates == 300 else shown <= is_true


def test_what_lies_below_the_meeting_of_the_cones_does_not_matter():
    graph = Graph(60)
    a, b, c = (graph.xor(2 * node for node in graph.inputs[start::3]) for start in range(3))
    factored = graph.and_([a, graph.or_([b, c])])
    assert equal_nearby(graph, factored, graph.or_([graph.and_([a, b]), graph.and_([a, c])]))
    assert not equal_nearby(graph, factored, graph.and_([a, b]))
