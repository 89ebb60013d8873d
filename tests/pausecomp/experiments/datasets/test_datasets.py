import json
import math
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import pausecomp
from circuits import evaluate_signals
from logic.sampling import edge_words
from pausecomp.basics.errors import Notice
from tests.support import cli
from tests.support.circuits import random_circuit
from tests.support.clocked import by_cycles, random_design
from tests.support.paths import DATA


def texts(data):
    if "alphabet" not in data:
        return ["".join(map(str, row)) for row in data["inputs"]]
    return ["".join(data["alphabet"][row[row >= 0]]) for row in data["inputs"]]


def one_edit_apart(first, second, is_word):
    """One change; in a word also a swap, or a boundary between runs that has moved."""
    if len(first) != len(second):
        return False
    places = [place for place in range(len(first)) if first[place] != second[place]]
    if not is_word or len(places) < 2:
        return len(places) == 1
    start, stop = places[0], places[-1] + 1
    swapped = len(places) == 2 and sorted(first) == sorted(second)
    return swapped or len({*first[start:stop]}) == len({*second[start:stop]}) == 1


def heights(word):
    return np.cumsum([0, *(1 if symbol == "(" else -1 for symbol in word)])


def balanced(word):
    return heights(word).min() == heights(word)[-1] == 0


@pytest.mark.parametrize(
    ("source", "lengths", "label"),
    [
        ("majority:9", None, lambda bits: bits.count("1") > 4),
        ("majority:301", None, lambda bits: bits.count("1") > 150),
        ("equal:24", None, lambda bits: bits[:24] == bits[24:]),
        ("threshold:60,3", None, lambda bits: bits.count("1") >= 3),
        ("dyck", "1..14", balanced),
        ("dyck", [40, 61, 60], balanced),
    ],
)
def test_inputs_are_distinct_balanced_and_have_near_misses(source, lengths, label):
    data = pausecomp.dataset(source, samples=200, lengths=lengths)
    inputs, labels = texts(data), data["labels"][:, 0]
    assert (len(set(inputs)), labels.sum()) == (200, 100)
    assert labels.tolist() == [label(text) for text in inputs]
    assert 30 < labels[:100].sum() < 70  # shuffled
    assert 40 <= data["near_miss"].sum() <= 60
    positives = np.compress(labels, inputs)
    for miss in np.compress(data["near_miss"], inputs):
        assert not label(miss) and any(one_edit_apart(miss, positive, lengths) for positive in positives)
    assert Counter(map(len, positives)) == Counter(map(len, np.compress(1 - labels, inputs)))


def test_several_outputs():
    data = pausecomp.dataset("adder:8", samples=301)
    assert len(set(texts(data))) == 301
    assert (data["labels"] == pausecomp.evaluate("adder:8", data["inputs"])).all()
    assert (abs(data["labels"].mean(0) - 0.5) < 0.03).all()
    for row in np.flatnonzero(data["near_miss"]):
        neighbours = data["labels"][(data["inputs"] != data["inputs"][row]).sum(1) == 1]
        assert (neighbours > data["labels"][row]).any()
    assert data["near_miss"].sum() > 60


def test_what_cannot_be_had_is_noted():
    with pytest.warns(Notice, match="label 1 is on 1 of the 50 inputs"):
        assert len(set(texts(pausecomp.dataset("and:40", samples=50)))) == 50
    with pytest.warns(Notice, match="only 7 found"):
        assert sorted(texts(pausecomp.dataset("dyck", lengths="0-2"))) == ["", "(", "((", "()", ")", ")(", "))"]


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
@settings(max_examples=40)
@given(st.sampled_from(["or", "popcount", "sort", "parity"]), st.integers(1, 14), st.integers(1, 600))
def test_a_circuit_gives_as_many_inputs_as_there_are(family, n, samples):
    inputs = texts(pausecomp.dataset(f"{family}:{n}", samples=samples))
    assert len(inputs) == len(set(inputs)) == min(samples, 2**n)


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
@settings(max_examples=40)
@given(st.sampled_from(["a", "a b", "a b c"]), st.sets(st.integers(0, 6), min_size=1), st.integers(1, 300))
def test_a_program_gives_as_many_words_as_there_are(alphabet, lengths, samples):
    program = pausecomp.parse("#[Q_a] >= 3", alphabet=alphabet)
    words = texts(pausecomp.dataset(program, samples=samples, lengths=lengths))
    assert len(words) == len(set(words)) == min(samples, sum(len(alphabet.split()) ** n for n in lengths))
    assert set(map(len, words)) <= lengths


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
@pytest.mark.parametrize("options", [{}, {"keep_all": True}, {"precision": "float32", "lowering": "shallow"}])
def test_a_circuit_has_a_target_for_each_pause_token(options):
    circuit = pausecomp.parse(
        "INPUT(a)\nINPUT(b)\nINPUT(c)\nOUTPUT(y)\nn = NOT(a)\ng = NOR(n, b)\ny = NAND(g, c)\n"
        "unread = OR(y, n, b)\ndeeper = AND(unread, c, a)\n"
    )
    data = pausecomp.dataset(circuit, hints=True, **options)
    tokens = pausecomp.compile(circuit, **options).tokens()[3:]
    truth = dict(zip(circuit.names, evaluate_signals(circuit, data["inputs"]).T, strict=True))
    for name, values in zip([token.signal for token in tokens], data["targets"].T[3:], strict=True):
        assert (values == truth[name.lstrip("~")] ^ name.startswith("~")).all()


def test_a_program_has_hints_at_each_position(tmp_path):
    data = pausecomp.dataset("dyck", tmp_path / "d.jsonl", samples=40, lengths=range(9), hints=True)
    records = [json.loads(line) for line in (tmp_path / "d.jsonl").read_text().splitlines()]
    assert [record["input"] for record in records] == texts(data)
    for record, hints in zip(records, data["hints"], strict=True):
        word = record["input"]
        assert (record["labels"], record["length"]) == ([balanced(word)], len(word))
        assert record["hints"]["height"] == heights(word).tolist()
        assert not hints[len(word) + 1 :].any()
        if balanced(word):
            assert record["next"] == [["(", ")" if height else "EOS"] for height in heights(word)]


@pytest.mark.parametrize("source", [str(DATA / "adder4.bench"), "shuffle:5 --lengths 0..3"])
@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
def test_files_are_seeded_and_pass_check(tmp_path, source):
    for suffix in (".vectors", ".jsonl", ".npz"):
        contents = []
        for seed in (1, 2, 2):
            path = tmp_path / f"data{suffix}"
            assert cli.pausecomp(f"dataset {source} --samples 30 --seed {seed} -o", path).status == 0
            contents.append(path.read_bytes())
        assert contents[0] != contents[1] == contents[2]
    report = pausecomp.check(source.split()[0], vectors=tmp_path / "data.vectors")
    assert (report.passed, report.inputs) == (True, 30)
    with np.load(tmp_path / "data.npz", allow_pickle=False) as arrays:
        lines = (tmp_path / "data.jsonl").read_text().splitlines()
        assert dict(arrays)["labels"].tolist() == [json.loads(line)["labels"] for line in lines]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("or:4 -o d.csv", "no kind of data set"),
        ("or:4 -o d.vectors --hints", "no place for hints"),
        ("or:4 -o d.vectors --layout chain", "no place for token sequences"),
        ("or:4 -o d.vectors --split 1,1", "no place for a split"),
        *(
            (f"or:4 -o d.npz --split {text}", "not a split")
            for text in ("80", "1,0", "a=1,2", "a=1,a=2", "1,nan", "1,inf")
        ),
        ("parity:4 -o d.npz --samples 4 --split 99,1", "leave none for test"),
        ("or:4 -o d.npz --lengths 4", "is a circuit"),
        ("regex:a* -o d.npz --layout recurrent", "with --cycles N"),
        ("or:4 -o d.npz --hints --allow-inexact", "must be exact"),
        ("or:999 -o d.npz --samples 999999999", "--limit numbers"),
        ("dyck -o missing/d.npz --lengths 9..3", "cannot be written"),
        ("dyck -o d.npz --lengths 100000000 --samples 1", "--limit numbers"),
        ("dyck -o d.npz --lengths 9..3", "not a length or a range"),
        ("dyck -o d.npz --lengths 1..99999999999", "--limit cases"),
        ("dyck -o d.npz --lengths 99999999999", "--limit numbers"),
    ],
)
def test_refusals(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, _, err = cli.pausecomp(f"dataset {arguments}")
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert message in err


@pytest.mark.parametrize(
    ("source", "positive_lengths"),
    [("dyck", range(14, 41, 2)), (pausecomp.parse('#["a"] >= 30 and #["b"] <= 1'), range(30, 41))],
)
def test_few_searches_give_positives_of_every_length(monkeypatch, source, positive_lengths):
    searched = []

    def search(program, length, *rest):
        searched.append(length)
        return edge_words(program, length, *rest)

    monkeypatch.setattr("pausecomp.experiments.datasets.words.edge_words", search)
    data = pausecomp.dataset(source, lengths="14..40", samples=60)
    assert set(data["lengths"][data["labels"][:, 0] == 1]) == set(positive_lengths)
    assert len(searched) <= 8


def test_uniform_inputs_are_not_balanced():
    data = pausecomp.dataset("threshold:20,13", samples=4000, uniform=True)
    assert len(set(texts(data))) == 4000 and not data["near_miss"].any()
    assert abs(data["labels"].mean() - sum(math.comb(20, k) for k in range(13, 21)) / 2**20) < 0.02
    assert abs(data["inputs"].sum(1).var() - 5) < 0.5
    assert len(set(texts(pausecomp.dataset("or:4", samples=16, uniform=True)))) == 16


def test_uniform_words_are_spread_over_the_lengths():
    data = pausecomp.dataset("dyck", samples=205, lengths=[0, 2, 30, 90], uniform=True)
    assert Counter(map(len, set(texts(data)))) == pytest.approx({0: 1, 2: 4, 30: 100, 90: 100}, abs=1)
    assert data["labels"][:, 0].tolist() == list(map(balanced, texts(data)))


@pytest.mark.parametrize(("source", "lengths"), [("majority:21", None), ("dyck", "8..14")])
@pytest.mark.parametrize("split", ["70,20,10", [0.7, 0.2, 0.1], {"train": 7, "validation": 2, "test": 1}])
def test_splits_are_disjoint_and_balanced(source, lengths, split):
    data = pausecomp.dataset(source, samples=100, lengths=lengths, split=split)
    assert len(set(texts(data))) == 100
    assert Counter(data["split"].tolist()) == {"train": 70, "validation": 20, "test": 10}
    assert Counter(data["split"][data["labels"][:, 0] == 1].tolist()) == {"train": 35, "validation": 10, "test": 5}


def test_a_programs_sequences_are_its_models(tmp_path):
    data = pausecomp.dataset("dyck", tmp_path / "d.jsonl", samples=16, lengths="0..6", hints=True, split="1,1")
    model, lines = pausecomp.compile("dyck"), (tmp_path / "d.jsonl").read_text().splitlines()
    assert tuple(data["vocabulary"]) == model.transformer.tokens
    for row, record in enumerate(map(json.loads, lines)):
        word, padding = record["input"], 6 - record["length"]
        assert (record["token_ids"], record["split"]) == (model.tokenize([word])[0].tolist(), data["split"][row])
        assert record["targets"] == [balanced(word[:end]) for end in range(len(word) + 1)]
        assert data["targets"][row].tolist() == record["targets"] + [-100] * padding


@pytest.mark.parametrize(("source", "option"), [("parity:8", {"lut": 3}), ("dyck", {"budget": "layers=1"})])
def test_a_compile_option_that_no_model_takes_gets_a_notice(source, option):
    with pytest.warns(Notice, match="no model is compiled .* changes nothing"):
        assert "token_ids" not in pausecomp.dataset(source, samples=4, **option)


def test_the_steps_of_a_parity_all_rise():
    data = pausecomp.dataset("parity:8", samples=256, hints=True, precision="log")
    ones = data["inputs"].sum(1, keepdims=True)
    assert (data["gate_hints"] == np.hstack([ones > np.arange(8), ones % 2])).all()


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
@pytest.mark.parametrize("layout", ["wires", "gates", "chain", "wide"])
@settings(max_examples=6)
@given(
    circuit=st.builds(random_circuit, st.integers(0, 999), st.integers(1, 5), outputs=st.integers(1, 4)),
    keep_all=st.booleans(),
)
def test_sequences_targets_and_gate_hints_in_every_layout(layout, circuit, keep_all):
    data = pausecomp.dataset(circuit, samples=16, uniform=True, hints=True, layout=layout, keep_all=keep_all)
    model, (ids, targets) = (
        pausecomp.compile(circuit, layout=layout, keep_all=keep_all),
        (data["token_ids"], data["targets"]),
    )
    facts, width = model.info(), circuit.num_inputs
    assert ids.shape == targets.shape[:2] == (len(data["inputs"]), facts["tokens"])
    assert (ids[:, :width] == data["inputs"]).all()
    assert (data["vocabulary"][ids] == "<pause>").sum(1).tolist() == [facts["pause_tokens"]] * len(ids)
    answers = targets[:, -1] if targets.ndim == 3 else targets[:, data["output_positions"]]
    assert (answers == data["labels"]).all()
    if steps := facts["generated_tokens"]:
        assert (targets[:, -steps - 1 : -1] == ids[:, -steps:]).all() and (targets[:, -1] == -100).all()
        assert (ids[:, -len(circuit.outputs) :] == data["labels"]).all()
        model.transformer.read_at = None  # the logits of every position, as greedy decoding meets them
        decoded = model.transformer(torch.from_numpy(ids[:, :width]).long()).argmax(-1).numpy()
        assert (decoded[:, -steps - 1 : -1] == ids[:, -steps:]).all()
    truth = {circuit.label(k): values for k, values in enumerate(evaluate_signals(circuit, data["inputs"]).T)}
    gates = dict(zip(data["gate_hint_names"].tolist(), data["gate_hints"].T, strict=True))
    assert all((values == truth[name]).all() for name, values in gates.items() if "/" not in name)
    if keep_all:
        assert gates.keys() >= set(list(truth)[width:])


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
@settings(max_examples=12)
@given(st.integers(0, 999), st.integers(1, 4))
def test_the_sequences_of_a_clocked_design_are_what_its_model_decodes(seed, cycles):
    design = random_design(seed)
    data = pausecomp.dataset(design, samples=8, hints=True, layout="recurrent", cycles=cycles)
    model, ids, targets = pausecomp.compile(design, layout="recurrent"), data["token_ids"], data["targets"]
    runs = data["inputs"].reshape(len(ids), cycles, len(model.input_names))
    assert data["labels"].reshape(len(ids), cycles, -1).tolist() == by_cycles(design, runs)
    assert (targets[:, data["output_positions"]] == data["labels"]).all()
    generated = targets[0] != -100
    assert (targets[:, :-1] == ids[:, 1:])[:, generated[:-1]].all()
    assert (ids[:, ~np.roll(generated, 1)] == model.tokenize(runs).numpy()).all()
    model.transformer.read_at = None
    assert (model.transformer(model.tokenize(runs).long()).argmax(-1).numpy().reshape(ids.shape) == targets)[
        :, generated
    ].all()
    assert data["gate_hints"].shape == (len(ids), cycles, len(data["gate_hint_names"]))
