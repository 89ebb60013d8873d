import itertools
import random

import numpy as np
import pytest
import torch

import logic
import pausecomp
from logic import Line, Program, syntax
from pausecomp.basics.errors import InputError, LimitError, Notice
from pausecomp.basics.limits import size_limits
from pausecomp.basics.options import ROUNDINGS, Options
from pausecomp.core.weights import Weights
from pausecomp.lowering.program import lower
from tests.support.compiled import assert_agrees, compiled, example, random_words
from tests.support.paths import shared, vectors
from tests.support.programs import random_program, words_up_to

PAPER = ["astar_bstar", "astar_bstar_astar", "anbncn", "dyck1_formula", "hello"]


@pytest.mark.parametrize("path", shared("languages/*.crasp"))
def test_labelled_languages(path):
    words, labels = zip(*vectors(path), strict=True)
    model = compiled(logic.parse(path.read_text(encoding="utf-8")))
    assert model.run(words)[:, 0].tolist() == [label == "1" for label in labels]


@pytest.mark.parametrize("name", [*PAPER, "dyck1", "dyck1_lm", "anbncn_steps", "contains_aa", "no_aaa"])
def test_examples_take_one_block_for_each_level_of_modal_depth(name):
    program = example(name)
    model, words = compiled(program), words_up_to(program.alphabet, 5)
    assert model.transformer.depth == program.modal_depth
    assert model.run(words)[:, 0].tolist() == logic.evaluate(program, words).tolist()


@pytest.mark.parametrize("seed", range(8))
def test_random_programs_at_every_position(seed):
    program = random_program(seed)
    fixed = {"rounding": ROUNDINGS[seed % 4], "accumulate": ["exact", "stepwise"][seed // 4 % 2]}
    for options in ({}, {"precision": "float32"}, {"precision": "log", **fixed}):
        model = compiled(program, max_length=16, **options)
        for engine in ("sparse", "dense"):
            assert_agrees(model, program, random_words(program, 8, 16, seed), engine)


@pytest.mark.parametrize(
    "formula",
    [
        "true",
        "1 < 0",
        '#["a"] >= 0 and not #["b"] < 0',
        '2 * #["a"] = 3',
        '2 * #["a"] != 3 and "b"',
        '#[1 <= #["a"] <= 2 and "b"] = 1',
        '#[#["a"] != 2 and "b"] = 2',
        '#[#["a"] > 2 and #["a"] < 2] = 0',
        '#[#["a"] < 1 or #["a"] > 2] >= 2',
        '#[not "a"] = #[#["b"] = 0]',
        '#[mod(2, 0) and "a" or mod(3, 0) and not "a"] = 2',
        'mod(2, 0) and "a"',
        'prev(not "a") and not prev(true, 3)',
        '#[not prev(#["a"] = 0, 2)] > 2',
        'prev(prev("a")) or prev("b", 4611686018427387904)',
        '("a" ? 1 : 0) + (mod(2, 1) ? -2 : 3) > 0',
        '(#["a"] > 1 ? min(#["b"], 2) : "a" ? 0 - #["a"] : max(1, 3)) = 2',
        '(true ? #["a"] : 0) = (false ? 9 : #["b"])',
    ],
)
@pytest.mark.parametrize("keep_all", [False, True])
def test_corner_cases(formula, keep_all):
    program = logic.parse(formula, alphabet="a b")
    for precision in ("auto", "constant"):
        model = compiled(program, keep_all=keep_all, precision=precision)
        assert_agrees(model, program, np.array(list(itertools.product((0, 1), repeat=5))))


def test_a_sum_of_20_conditionals_stays_small():
    addends = [f'(#["a"] > {k} ? #["b"] : {k} - #["c"])' for k in range(20)]
    assert_small(" + ".join(addends) + " > 150", "a b c", depth=3, width=100)


def test_a_max_of_12_counts_stays_small():
    symbols = "abcdefghijkl"
    counts = ", ".join(f'#["{symbol}"]' for symbol in symbols)
    assert_small(f"4 * max({counts}) > #[true] + 3", " ".join(symbols), depth=5, width=60)


def test_a_formula_of_40_comparisons_stays_small():
    clauses = [f'({k + 1} * #["a"] > {k % 5 + 2} * #["b"] or #["c"] >= #["a"] + {k - 15})' for k in range(20)]
    assert_small(" and ".join(clauses), "a b c", depth=2, width=100)


def assert_small(formula, alphabet, depth, width):
    program = logic.parse(formula, alphabet=alphabet)
    model, words = compiled(program), random_words(program, 24, 40)
    assert model.transformer.depth <= depth and model.transformer.width <= width
    assert 0 < np.mean(model.run(words, positions=True)) < 1
    assert_agrees(model, program, words)


def test_nested_conditionals_take_one_further_block():
    chain = "".join(f'mod(12, {k}) ? #["a"] - {k} : ' for k in range(11))
    assert_small(f'({chain}#["b"]) > 9', "a b", depth=2, width=40)


def test_nothing_recurses_on_a_long_chain():
    term = syntax.count(syntax.symbol("a"))
    for _ in range(3000):
        term = syntax.weighted_sum([(-1, term), (1, syntax.constant(1))])
    formula = syntax.compare(term, ">", syntax.constant(2))
    for _ in range(3000):
        formula = syntax.not_(syntax.or_(formula, syntax.FALSE))
    program = Program("chain", ("a", "b"), (Line("accept", formula),))
    assert compiled(program).run(["aab", "aaab"]).tolist() == [[False], [True]]


def test_a_machine_made_program_with_large_coefficients():
    rng = random.Random(0)
    states = [syntax.and_(syntax.symbol(symbol), syntax.mod(3, k)) for symbol in "ab" for k in range(3)]
    for _ in range(2):
        sums = [syntax.weighted_sum((rng.randint(-3000, 3000), syntax.count(s)) for s in states) for _ in range(30)]
        tests = [syntax.compare(term, ">=", syntax.constant(rng.randint(-99, 99))) for term in sums]
        states = [syntax.or_(*(syntax.and_(*rng.sample(tests, 3)) for _ in range(3))) for _ in range(12)]
    program = Program("made", ("a", "b"), (Line("accept", syntax.or_(*states[:2])),))
    assert_agrees(compiled(program), program, random_words(program, 6, 500))


def test_programs_side_by_side():
    programs = [example(name) for name in ("astar_bstar", "anbncn", "astar_bstar")]
    model = lower(programs, Options())
    assert model.output_names == ("astar_bstar", "anbncn", "astar_bstar_2") and model.transformer.depth == 2
    words = words_up_to("abc", 4)
    widened = [Program(program.name, model.alphabet, program.lines) for program in programs]
    assert model.run(words).T.tolist() == [logic.evaluate(program, words).tolist() for program in widened]


def test_what_cannot_be_compiled_is_refused():
    with pytest.raises(InputError, match="one output head"):
        lower([example("dyck1_lm")] * 2, Options())
    with pytest.raises(InputError, match="at least one"):
        lower([], Options())
    with pytest.raises(InputError, match="smaller coefficients"):
        compiled(f'{10**400} * #["a"] > #["b"]')
    with pytest.raises(LimitError, match="periods"):
        compiled('#[mod(1009, 0)] > #[mod(1013, 0)] or "a"')
    with size_limits(numbers=1000), pytest.raises(LimitError, match="numbers"):
        compiled(example("anbncn"))


@pytest.mark.filterwarnings("error")
def test_a_large_model_is_announced_before_any_weight_is_written(monkeypatch):
    monkeypatch.setattr(Weights, "matrix", None)
    with pytest.raises(Notice, match="GB of memory"):
        compiled(" or ".join(f'#["a"] > {k} * #["b"]' for k in range(2200)))


@pytest.mark.parametrize(("name", "unit", "plain"), [("contains_aa", "ab", False), ("no_aaa", "aab", True)])
def test_look_back_at_length_100_000(name, unit, plain):
    base = (unit * 50_000)[:100_000]
    words = [base, base[:70_000] + "aaa" + base[70_003:], base[:-3] + "aaa"]
    assert compiled(example(name)).run(words)[:, 0].tolist() == [plain, not plain, not plain]


@pytest.mark.parametrize("seed", range(4))
def test_keep_all_has_every_subformula_in_the_final_layer_and_every_count_in_its_block(seed):
    program = random_program(seed, depth=2)
    named = [Line(f"n{k}", node) for k, node in enumerate(program.nodes)]
    program = Program("all", program.alphabet, (*named, program.accept_line)) if seed % 2 else program
    model, words = compiled(program, keep_all=True), random_words(program, 5, 9)
    wanted = [node for node in program.nodes if node.is_formula or node.kind is logic.Kind.COUNT]
    found = {}
    for name, signal in model.signals.items():
        place = model.locate(name)
        layer, scale = (-1, "one") if signal.boolean else (place.layer, "unit")
        values = model.trace(words, layers=layer, channels=[place.channel, scale], stage=place.stage).values[:, 0]
        found[place.channel, layer] = (values[..., 0] / values[..., 1]).round()
    assert len(found) >= len(wanted)
    for node, expected in zip(wanted, logic.evaluate_nodes(wanted, program.alphabet, words), strict=True):
        held = np.where(expected, 1, -1) if node.is_formula else expected
        assert any((values == held).all() for values in found.values())


@pytest.mark.parametrize(
    ("name", "precision", "length"), [("dyck1", "float32", 1000), *((n, "float64", 300) for n in PAPER)]
)
def test_stock_encoder_layers_give_the_same_answers(name, precision, length):
    program = example(name)
    model = compiled(program, precision=precision, max_length=length)
    length = min(length, model.stock_length(precision))
    assert length >= 300
    words = random_words(program, 6, length)
    words[-1] = np.sort(np.arange(length) % len(program.alphabet))
    x, mask = model.transformer.embedding[model.tokenize(words)], torch.ones(length + 1, length + 1).triu(1).bool()
    with torch.no_grad():
        for layer in model.transformer.layers:
            x = stock_layer(layer)(x, mask)
        found = model.transformer.logits(x)[..., 0] > 0
    assert (found.numpy() == logic.evaluate_nodes([program.accept], program.alphabet, words)[0]).all()


def stock_layer(layer):
    (head,), (hidden, width), dtype = layer.heads, layer.hidden.weight.shape, layer.hidden.weight.dtype
    stock = torch.nn.TransformerEncoderLayer(width, 1, hidden, 0, layer_norm_eps=0, batch_first=True, dtype=dtype)
    state = {name: torch.zeros_like(tensor) for name, tensor in stock.state_dict().items()}
    state["self_attn.in_proj_weight"][2 * width :] = head.value
    state["self_attn.out_proj.weight"] = torch.eye(width)
    for k, (linear, norm) in enumerate(zip((layer.hidden, layer.output), layer.norms, strict=True), start=1):
        state |= {f"linear{k}.weight": linear.weight, f"linear{k}.bias": linear.bias}
        state |= {f"norm{k}.weight": norm.gain, f"norm{k}.bias": norm.bias}
    stock.load_state_dict(state)
    return stock.eval()


@pytest.mark.parametrize("precision", ["float64", "constant"])
@pytest.mark.parametrize(
    ("text", "layers"),
    [
        ('#[#[#["a"] > 0] > 0] > 0', 1),
        ('#[#["a"] + #["b"] >= 3] = 0', 1),
        ('#[#["a"] > 0] > 1', 2),
        ('#[#["a"] > #["b"]] > 0', 2),
        ('#[#["a"] = 0] > 0', 2),
    ],
)
def test_a_count_that_only_repeats_its_test_takes_no_layer(text, layers, precision):
    program = pausecomp.parse(text, alphabet="a b c")
    model, words = pausecomp.compile(program, precision=precision), words_up_to("abc", 4)
    assert model.info()["layers"] == layers
    assert (model.run(words) == pausecomp.evaluate(program, words)).all()
