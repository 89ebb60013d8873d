"""Decompiled programs against the dense engine, which follows the definition and shares no code with them."""

import itertools
import random
import warnings

import numpy as np
import pytest
import torch

import logic
from bench.decompile import answers, long_words, random_model, really_varies, round_trip, short_words
from pausecomp.basics.errors import InputError, LimitError, Notice, Unsupported
from pausecomp.basics.limits import size_limits
from pausecomp.basics.options import ROUNDINGS
from pausecomp.cli import main
from pausecomp.compiler import compile
from pausecomp.compiler.custom import from_tensors
from pausecomp.core.arithmetic import Fixed
from pausecomp.core.transformer import Head, Layer, Linear, Norm, Transformer
from pausecomp.decompiler import decompile
from pausecomp.decompiler.program.attention import Role
from pausecomp.decompiler.program.states import explore
from pausecomp.models.program import ProgramModel

# Channel 1 receives the mean of channel 0, which is 1 for a and −1 for b.
MEAN = {"embedding": [[1, 0], [-1, 0], [0, 0]], "layers.0.heads.0.value": [[0, 0], [1, 0]], "readout.weight": [[0, 1]]}


def build(changes=None, **options):
    return from_tensors(MEAN | (changes or {}), **{"alphabet": "a b", "precision": "fixed:2.2"} | options)


def text_of(model):
    return logic.format_program(decompile(model), "crasp")


def assert_agrees(model):
    program, symbols = logic.parse(text_of(model)), len(model.alphabet)
    for words in (short_words(symbols, 6), long_words(symbols, 100)):
        assert (answers(program, words) == answers(model, words)).all()
    return program


@pytest.mark.parametrize(("layers", "seed"), [(1, 0), (1, 8), (1, 17), (1, 52), (2, 1), (2, 7), (2, 23)])
def test_random_transformers_survive_the_round_trip(layers, seed):
    model = random_model(seed, layers)
    assert really_varies(model)
    result = round_trip(model, 200)
    assert result.program_agrees and result.recompiled_agrees
    assert result.max_length >= 2000


def harsh_model(seed):
    """Coarse formats and large weights, so that ties, clamping and rows with Z = 0 are common. BOS is not last."""
    chance = random.Random(seed)
    fixed = Fixed(*chance.choice([(1, 1), (2, 0), (2, 1), (0, 2), (3, 0)]), ROUNDINGS[seed % 4], "exact")
    width = chance.choice([2, 2, 3])

    def tensor(*shape, density=0.8):
        numbers = [chance.uniform(-2.5, 2.5) * (chance.random() < density) for _ in range(torch.Size(shape).numel())]
        return fixed.encode(numbers).reshape(shape)

    def head():
        offset = chance.choice([None, None, None, None, 0, 1, 2, 3])
        return Head(tensor(1, width), tensor(1, width), tensor(width, width, density=0.5), offset)

    def layer():
        norms = [Norm(tensor(width, density=1), tensor(width, density=0.3)) for _ in range(chance.choice([0, 0, 2]))]
        network = (Linear(tensor(m, n, density=0.5), tensor(m, density=0.3)) for m, n in ((2, width), (width, 2)))
        return Layer([head() for _ in range(chance.choice([1, 1, 2]))], *network, norms)

    period, (layers, repeats) = chance.choice([0, 0, 2, 3, 13]), chance.choice([(1, 1), (1, 1), (2, 1), (1, 2)])
    transformer = Transformer(
        fixed,
        channels=[f"c{channel}" for channel in range(width)],
        tokens=["a", "BOS", "b"],
        embedding=tensor(3, width),
        positions=tensor(period, width, density=0.4) if period else None,
        periodic=bool(period),
        layers=[layer() for _ in range(layers)],
        repeats=repeats,
        readout=Linear(tensor(3, width), tensor(3, density=0.3)),
    )
    return ProgramModel(transformer)


def outputs_agree(model):
    """Checks every output at every position, and returns whether any depends on the past."""
    with warnings.catch_warnings(action="ignore", category=Notice):
        program = decompile(model)
    assert program.modal_depth <= model.transformer.depth
    for words in (short_words(2, 7), long_words(2, 60, count=8)):
        found = logic.evaluate_nodes([program.named[name] for name in model.output_names], model.alphabet, words)
        assert (np.stack(found, -1) == (model(model.tokenize(list(words))) > 0).numpy()).all()
    return program.modal_depth > 0


def test_harsh_arithmetic():
    varied = 0
    for seed in range(80):
        try:
            with size_limits(states=800):
                varied += outputs_agree(harsh_model(seed))
        except LimitError:
            continue
    assert varied >= 30


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_row_that_sees_nothing_gives_zero(rounding, sign):
    # Neither BOS nor c can be attended to, so Z is 0 until there is an a or a b.
    tensors = {
        "embedding": [[1, 0, sign], [1, 0, -sign], [1, 1, 0], [1, 1, 0]],
        "layers.0.heads.0.query": [[3, 0, 0]],
        "layers.0.heads.0.key": [[0, -3, 0]],
        "layers.0.heads.0.value": [[0, 0, 1], [0, 0, 0], [0, 0, 0]],
        "readout.weight": [[sign, 0, 0]],
        "readout.bias": [-sign],
    }
    program = assert_agrees(build(tensors, alphabet="a b c", rounding=rounding))
    assert logic.evaluate(program, ["", "ccc", "cac", "cbc"]).tolist() == [False, False, True, False]


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_opposite_values_cancel_except_under_floor(rounding):
    tensors = {
        "embedding": [[1, 0, 0], [-1, 0, 0], [0, 0, 0]],
        "layers.0.heads.0.value": [[0, 0, 0], [1, 0, 0], [-1, 0, 0]],
        "readout.weight": [[0, -1, -1]],
    }
    program = assert_agrees(build(tensors, rounding=rounding))
    assert (program.accept.kind is logic.Kind.FALSE) == (rounding != "floor")


@pytest.mark.parametrize(
    ("rounding", "formula"),
    [
        ("zero", '7 * #["a"] >= 9 * #["b"] + 2'),
        ("away", '7 * #["a"] >= 9 * #["b"] + 1'),
        ("floor", '3 * #["a"] >= 5 * #["b"] + 1'),
    ],
)
def test_a_mean_becomes_one_comparison(rounding, formula):
    # (a − b) / (a + b + 1) rounds to 1/4 or more from 1/8 on, or under floor from 1/4 on.
    (line,) = decompile(build(rounding=rounding)).lines
    words = short_words(2, 10)
    expected = logic.parse(f"alphabet: a b\n{formula}")
    assert line.node.kind is logic.Kind.COMPARE
    assert (logic.evaluate_nodes([line.node], "ab", words)[0] == answers(expected, words)).all()


@pytest.mark.parametrize("bos", [1, -1])
@pytest.mark.parametrize("symbols", [[1, 1], [1, -1], [-1, -1]])
def test_the_empty_word_without_layers(bos, symbols):
    tensors = {"embedding": [[value] for value in (*symbols, bos)], "readout.weight": [[1]]}
    program = assert_agrees(from_tensors(tensors, alphabet="a b", precision="fixed:2.0"))
    assert logic.evaluate(program, [""])[0] == (bos > 0)
    assert program.modal_depth == 0


@pytest.mark.parametrize("offset", [0, 1, 2, 4])
@pytest.mark.parametrize("bos", [1, 0, -1])
@pytest.mark.parametrize("bias", [0, 0.5])
def test_offset_heads_tell_bos_from_nothing(offset, bos, bias):
    changes = {"embedding": [[1, 0], [-1, 0], [bos, 0]], "layers.0.heads.0.offset": offset, "readout.bias": [bias]}
    assert_agrees(build(changes))


def test_numbers_beyond_int64():
    big = 2.0**55
    changes = {"embedding": [[big, 0], [big + 16, 0], [big, 0]], "readout.bias": [-big - 8]}
    assert assert_agrees(build(changes, precision="fixed:59.3")).modal_depth == 1


def pairs(model):
    steps = explore(model, model.transformer.arithmetic).steps
    return sum(role.successors.size for step in steps for role in step.transitions)


def test_only_outputs_that_counts_allow_are_enumerated():
    # Six channels receive multiples of one mean, in two heads. Their ranges alone allow millions of combinations.
    values = np.zeros((2, 7, 7))
    values[0, 1:4, 0], values[1, 4:, 0] = [1, 2, 3], [-1, -2, -3]
    tensors = {f"layers.0.heads.{head}.value": values[head] for head in (0, 1)}
    tensors |= {"embedding": np.outer([1, -1, 0], np.eye(7)[0]), "readout.weight": [[0, 1, -1, 1, 1, -1, 1]]}
    assert pairs(build(tensors)) < 150
    assert_agrees(build(tensors))


def test_what_nothing_reads_is_not_enumerated():
    changes = {"readout.weight": [[1, 0]], "positions": [[0, 1], [0, -1]]}
    model = build(changes, precision="fixed:2.20", periodic=True)
    assert pairs(model) == 2
    assert text_of(model) == 'alphabet: a b\naccept := "a"\n'


def test_the_mean_of_a_sinusoid_stays_near_zero():
    wave = np.sin(2 * np.pi * np.arange(6) / 6)
    changes = {"embedding": np.zeros((3, 2)), "positions": np.outer(wave, [1, 0])}
    model = build(changes, precision="fixed:1.5", periodic=True)
    assert pairs(model) < 80  # 6 remainders × 57 values lie between its extremes
    assert "mod(" in text_of(model)
    assert_agrees(model)


def test_too_many_states_are_refused_before_they_are_enumerated(monkeypatch):
    monkeypatch.setattr(Role, "cells", None)
    with pytest.raises(
        LimitError, match=r"layer 1 of transformer, by estimate, needs 4,19\d,\d+ states.*--limit states"
    ):
        decompile(build(precision="fixed:2.20"))


def test_a_second_layer_that_is_too_large_is_refused_before_the_first_is_enumerated(monkeypatch):
    monkeypatch.setattr("pausecomp.decompiler.program.states._all_cells", None)
    second = {"layers.1.heads.0.value": [[0, 1], [0, 0]], "readout.weight": [[1, 1]]}
    with pytest.raises(LimitError, match="just a part of layer 2"):
        decompile(build(second, precision="fixed:2.12"))


def test_a_deep_model_is_refused_by_the_size_of_its_first_layers():
    with size_limits(cases=1000), pytest.raises(LimitError, match=r"all layers.*by estimate"):
        decompile(build(repeats=900))


def test_the_limit_is_exact_where_the_estimate_is_not_clear():
    model = random_model(8, 1)
    needed = pairs(model)
    with size_limits(states=needed):
        decompile(model)
    with size_limits(states=needed - 1), pytest.raises(LimitError, match="states"):
        decompile(model)


def test_the_size_of_the_program_is_limited():
    with size_limits(cases=1), pytest.raises(LimitError, match="--limit cases"):
        decompile(build())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: build(precision="float32"), "in float32.*from_tensors"),
        (lambda: build(accumulate="stepwise"), 'stepwise.*accumulate="exact"'),
        (lambda: build({"positions": np.zeros((5, 2))}), "table of 5 positions.*periodic=True"),
        (lambda: compile(logic.parse('#["a"] > 1')), "in float64.*--precision log"),
    ],
)
def test_what_the_theorem_does_not_cover_is_refused(make, message):
    with pytest.raises(Unsupported, match=message):
        decompile(make())


def test_a_patched_view_is_refused():
    with pytest.raises(InputError, match="patched or forced"):
        decompile(build().patch(1, channels="x1", value=1))


def test_a_compiled_model_is_followed_past_its_max_length():
    source = logic.parse('alphabet: a b\n#["a"] > #["b"]')
    model = compile(source, precision="log", max_length=6)
    with pytest.warns(Notice, match=f"follow their source only up to length {model.max_length}"):
        program = decompile(model)
    words = short_words(2, 6)
    assert (answers(program, words) == answers(source, words)).all()
    close_calls = ["a" * n + "b" * (n + lead) for n in (20, 300) for lead in (-9, -1, 0, 1)]
    with pytest.warns(Notice, match="may be wrong"):
        given = model.run(close_calls, "dense", allow_inexact=True)[:, 0]
    assert (logic.evaluate(program, close_calls) == given).all()
    assert (logic.evaluate(source, close_calls) != given).any()


def test_every_output_becomes_a_line():
    transformer = build({"readout.weight": [[0, 1], [0, -1], [1, 0], [1, 1]]}).transformer
    model = ProgramModel(transformer, output_names=["more a", "more_a", "not", "test1_1"])
    with pytest.warns(Notice, match="lines more_a, more_a_2, output_not, test1_1, and the last one decides"):
        program = logic.parse(text_of(model))
    assert program.accept_line.name == "test1_1"
    for word in ("aab", "abb", "b", "bba"):
        lines = logic.evaluate_lines(program, word)
        found = [lines[name][-1] for name in ("more_a", "more_a_2", "output_not", "test1_1")]
        assert found == model.run([word], "dense")[0].tolist()


@pytest.mark.parametrize("outputs", [[], [[1, 0]]])
def test_a_language_model_keeps_its_possible_symbols(outputs):
    model = build({"readout.weight": [*outputs, [0, -3.5], [0, 3.5], [3, 0]]}, language_model=True)
    with pytest.warns(Notice, match="not their probabilities"):
        program = logic.parse(text_of(model))
    words = short_words(2, 6)
    logits = model(model.tokenize(list(words))).double() / 4
    possible = (logits[..., -3:].exp() > 1 / 8).numpy()
    assert [rule.name for rule in program.next] == ["a", "b", "EOS"]
    assert (np.stack(logic.evaluate_nodes([rule.node for rule in program.next], "ab", words), -1) == possible).all()
    assert all(column.any() and not column.all() for column in possible.T)
    assert (answers(program, words) == (logits[..., 0].numpy() > 0 if outputs else possible[..., -1])).all()


def test_the_command_line(tmp_path, capsys):
    model, saved, written = random_model(0, 1), tmp_path / "model.safetensors", tmp_path / "model.crasp"
    model.save(saved)
    assert main(["decompile", str(saved), "-o", str(written), "--limit", "states=3"]) == 2
    assert "over the limit of 3" in capsys.readouterr().err and not written.exists()
    assert main(["decompile", str(saved), "-o", str(written)]) == 0
    words = ["".join(word) for word in itertools.product("ab", repeat=7)]
    assert (logic.evaluate(logic.parse(written.read_text()), words) == model.run(words, "dense")[:, 0]).all()
