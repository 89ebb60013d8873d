import json
from dataclasses import fields, replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from circuits import Op, evaluate
from circuits.graphs import from_networkx, to_networkx
from pausecomp.basics.errors import InputError
from tests.support.circuits import all_inputs, random_circuit


def graph(edges, kind=nx.DiGraph, attributes=None, **nodes):
    made = kind(**(attributes or {}))
    made.add_edges_from(edges)
    made.add_nodes_from((node, data if isinstance(data, dict) else {"op": data}) for node, data in nodes.items())
    return made


def truth(made):
    circuit = from_networkx(made)
    return ["".join(map(str, row)) for row in evaluate(circuit, all_inputs(circuit.num_inputs)).T.astype(int)]


@given(st.integers(0, 10**6), st.sampled_from([None, "", "same", "@7"]))
def test_a_round_trip_changes_nothing_even_through_json(seed, name):
    source = random_circuit(seed, fanin=6)
    if name is not None:
        source = replace(source, names=source.names[:5] + (name, "") * 6)
    made = to_networkx(source)
    assert (len(made), made.number_of_edges()) == (len(source.ops), source.num_wires)
    text = json.dumps(nx.adjacency_data(made))
    for copy in (from_networkx(made), from_networkx(nx.adjacency_graph(json.loads(text)))):
        for field in fields(source):
            assert np.array_equal(getattr(copy, field.name), getattr(source, field.name)), field.name


def test_a_hand_made_graph_needs_only_ops():
    made = graph([("b", "g"), ("a", "g", {"negated": True}), ("g", "h"), ("a", "k")], g="AND", h=Op.NOT, k="buf")
    circuit = from_networkx(made)
    assert (circuit.input_names, circuit.output_names) == (("b", "a"), ("h", "k"))
    assert truth(made) == ["1101", "0101"]


def test_ports_weights_and_repeated_wires():
    edges = [(0, "t"), (0, "t", {"weight": 2.0}), ((1, 2), "t", {"weight": np.int8(-1)})]
    ports = {"inputs": [(1, 2), 0], "outputs": {"big": "t", "copy": (1, 2)}}
    made = graph(edges, nx.MultiDiGraph, ports, t={"op": "threshold", "threshold": 3})
    assert from_networkx(made).output_names == ("big", "copy")
    assert truth(made) == ["0100", "0011"]


def test_index_orders_the_fanins_of_a_cover():
    cover = {"op": "cover", "cubes": ["10"]}
    assert truth(graph([("a", "c"), ("b", "c")], c=cover)) == ["0010"]
    assert truth(graph([("a", "c"), ("b", "c", {"index": 5})], c=cover)) == ["0100"]


def test_a_long_chain():
    made = nx.path_graph(5002, nx.DiGraph)
    nx.set_node_attributes(made, dict.fromkeys(range(1, 5002), "not"), "op")
    assert truth(made) == ["10"]


@pytest.mark.parametrize(
    ("made", "message"),
    [
        (nx.Graph(), "DiGraph"),
        (nx.DiGraph(), "no gate"),
        (graph(["ag"]), "no attribute `op`"),
        (graph(["ag"], g="mux"), "unknown op 'mux'"),
        (graph(["ag", "bg"], g="not"), "has 2 incoming edges; give it 1"),
        (graph(["ag"], g="input"), "give it 0"),
        (graph(["ag", "gh", "hg"], g="or", h="or"), "cycle, 'g' -> 'h' -> 'g'"),
        (graph(["ag"], g="threshold"), "`threshold` of 'g' must be an integer"),
        (graph([("a", "g", {"weight": 0.5})], g={"op": "threshold", "threshold": 1}), "must be an integer"),
        (graph([("a", "g", {"weight": 2**70})], g={"op": "threshold", "threshold": 1}), "2\\^62"),
        (graph([("a", "g", {"weight": -1})], g="and"), "only threshold gates"),
        (graph([("a", "g", {"negated": "no"})], g="and"), "True or False"),
        (graph(["ag"], g="cover"), "`cubes` of 'g' must be a list"),
        (graph(["ag"], g={"op": "cover", "cubes": ["11"]}), "cube '11'"),
        (graph([(1, "g"), ("1", "g")], g="or"), "named '1'"),
        (graph(["ag", "bg"], attributes={"inputs": ["a"]}, g="or"), "'b' 0 times"),
        (graph(["ag"], attributes={"inputs": ["a", "g"]}, g="or"), "not an input"),
        (graph(["ag"], attributes={"outputs": [["h"]]}, g="or"), "not a node"),
        (graph(["ag"], attributes={"outputs": "g"}, g="or"), "must be a list"),
    ],
)
def test_refusals(made, message):
    with pytest.raises(InputError, match=message):
        from_networkx(made)
