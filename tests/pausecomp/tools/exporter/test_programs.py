import random

import pytest
import torch

import pausecomp
from pausecomp.basics.errors import InexactError, InputError, LimitError, Notice, Unsupported
from pausecomp.compiler.custom import from_tensors
from tests.pausecomp.tools.exporter.stock import Stock
from tests.support.paths import DATA
from tests.support.programs import naive_values, random_program

pytest.importorskip("transformers")


def is_dyck(word):
    while "()" in word:
        word = word.replace("()", "")
    return not word


def assert_matches(program, folder, **options):
    done = pausecomp.export(program, folder, max_length=24, **options)
    stock, rng = Stock(folder), random.Random(0)
    for word in (rng.choices(program.alphabet, k=24) for _ in range(4)):
        assert stock.verdicts(" ".join(word)) == [[value] for value in naive_values(program.accept, word)]
    return done


@pytest.mark.parametrize("seed", range(4))
def test_random_programs(seed, tmp_path):
    assert_matches(random_program(seed, depth=seed), tmp_path, keep_all=seed == 2)


def test_prev_is_found_by_address(tmp_path):
    pausecomp.export(DATA / "no_aaa.crasp", tmp_path, max_length=300)
    stock = Stock(tmp_path)
    for word in ["aab" * 100, "aab" * 85 + "aaab" + "ab" * 20, "aaa", "aa", "ba" * 148 + "baaa"]:
        assert stock.verdicts(word) == [["aaa" not in word[:end]] for end in range(len(word) + 1)]


@pytest.mark.parametrize(
    "formula",
    [
        'prev(not "a", 3) or "b" and prev("a", 100)',  # true at BOS, and further back than any word is long
        'prev(#["a"] > #[prev("b", 2)]) and mod(5, 1) or #["b"] > 9',  # counts and offsets in one layer
        " or ".join(f'prev("a", {k}) and prev("b", {k + 3})' for k in (1, 2, 3)) + ' or #["a"] = 3',  # seven heads
    ],
)
def test_prev_among_other_heads(formula, tmp_path):
    assert_matches(pausecomp.parse(formula), tmp_path)


def test_constant_precision_is_compiled_again(tmp_path):
    with pytest.warns(Notice, match="compiled for float64, not constant"):
        assert_matches(pausecomp.read(DATA / "dyck1.crasp"), tmp_path, precision="constant", rounding="floor")


def test_generate_takes_a_batch_that_is_padded_on_the_left(tmp_path):
    rules = 'accept := true\nnext "a" := not prev("a")\nnext "b" := prev("a")\nnext EOS := false'
    pausecomp.export(pausecomp.parse(rules), tmp_path, max_length=9)
    stock = Stock(tmp_path)
    prompts = stock.tokenizer(["", "a", "aab"], padding=True, padding_side="left", return_tensors="pt")
    words = stock.tokenizer.batch_decode(stock.model.generate(**prompts), skip_special_tokens=True)
    assert words == ["aabbaa", "aabbaab", "aabbaabba"]


def test_dyck_at_length_1000(tmp_path):
    done = pausecomp.export(DATA / "dyck1.crasp", tmp_path)
    stock = Stock(tmp_path)
    assert (done.positions, stock.about["max_length"]) == (1025, 1024)
    assert stock.about["safe_length"] == done.safe_length > 1024
    words = ["(" * 500 + ")" * 500, "()" * 500, "()" * 499 + ")(", "(" * 501 + ")" * 499]
    assert [stock.verdicts(word)[-1] for word in words] == [[True], [True], [False], [False]]


def test_anbncn_at_length_1000(tmp_path):
    pausecomp.export(DATA / "anbncn.crasp", tmp_path, max_length=1000)
    stock = Stock(tmp_path)
    assert stock.verdicts("a" * 333 + "b" * 333 + "c" * 334)[-3:] == [[False], [True], [False]]
    assert stock.verdicts("a" * 333 + "b" * 332 + "cb" + "c" * 332)[-1] == [False]


def test_stock_generate_samples_dyck_words(tmp_path):
    pausecomp.export(DATA / "dyck1_lm.crasp", tmp_path, max_length=40, precision="float32")
    stock = Stock(tmp_path)
    torch.manual_seed(0)
    rows = stock.model.generate(**stock.tokenizer("(", return_tensors="pt"), num_return_sequences=50)
    ended = [row for row in rows if stock.tokenizer.eos_token_id in row]
    words = stock.tokenizer.batch_decode(ended, skip_special_tokens=True)
    assert len(set(words)) > 10 and all(map(is_dyck, words))
    # A plain softmax is the distribution too, and the same model still judges words.
    chances = stock.model(**stock.tokenizer("()", return_tensors="pt")).logits[0, -1].softmax(-1).tolist()
    assert dict(zip(stock.about["tokens"], chances, strict=True)) == pytest.approx(
        {"(": 0.5, ")": 0, "<bos>": 0, "<eos>": 0.5, "<reject>": 0, "<accept>": 0}, abs=0.01
    )
    assert stock.verdicts("())") == [[True], [False], [True], [False]]


def test_programs_side_by_side(tmp_path):
    first, second = (pausecomp.parse(text) for text in ('#["b"] > #["a"]', '#["c"] = 1 and not "b"'))
    pausecomp.export([first, second], tmp_path, max_length=8)
    assert Stock(tmp_path).verdicts("bca") == [[False, False], [True, False], [True, True], [False, True]]


@pytest.mark.parametrize("source", ['#["a"] > #["b"]', '"a" or not "b"'])
def test_trained_weights_with_biases_and_queries(source, tmp_path):
    model = pausecomp.compile(pausecomp.parse(source))
    torch.manual_seed(0)
    with torch.no_grad():
        for tensor in model.parameters():
            tensor += 0.2 * torch.randn_like(tensor)
    assert pausecomp.export(model, tmp_path, max_length=8).width == 2 * model.transformer.width
    stock, tokens = Stock(tmp_path), model.tokenize("abbaab")
    logits = stock.model(tokens).logits
    torch.testing.assert_close(logits[..., stock.about["accept_token_ids"]], 8 * model(tokens).detach())


def test_symbols_that_look_like_other_tokens(tmp_path):
    program = pausecomp.parse('#["<bos>"] > #["a"]', alphabet=["a", "b", "ab", "<bos>", "<unk>", "é", ".*"])
    pausecomp.export(program, tmp_path, max_length=8)
    stock, model = Stock(tmp_path), pausecomp.compile(program)
    for word in ["", "ε", "ab ba <bos>", " é\t.* <unk> "]:
        assert stock.tokenizer(word).input_ids == model.tokenize([word])[0].tolist()
    with pytest.raises(IndexError):
        stock.verdicts("a z")


def test_a_padded_batch(tmp_path):
    pausecomp.export(DATA / "dyck1.crasp", tmp_path, max_length=8)
    stock = Stock(tmp_path)
    logits = stock.model(**stock.tokenizer(["()", "(()))("], padding=True, return_tensors="pt")).logits
    assert [stock.about["tokens"][token] for token in logits[[0, 1], [2, 6]].argmax(-1)] == ["<accept>", "<reject>"]


def test_a_length_beyond_the_safe_one(tmp_path):
    model = pausecomp.compile(DATA / "dyck1.crasp", precision="float32")
    safe = model.stock_length("float32")
    assert 0 < safe < 1024
    assert pausecomp.export(model, tmp_path).positions == safe + 1
    with pytest.raises(InexactError, match=f"only up to length {safe}.*--precision float64"):
        pausecomp.export(model, tmp_path, max_length=safe + 1)
    with pytest.warns(Notice, match="only up to length"):
        pausecomp.export(model, tmp_path, max_length=safe + 1, allow_inexact=True)
    assert Stock(tmp_path).about["exact"] is False


def test_a_16_bit_model_is_widened(tmp_path):
    model = pausecomp.compile(DATA / "dyck1.crasp", precision="bfloat16")
    done = pausecomp.export(model, tmp_path)
    assert (done.precision, done.safe_length) == ("float32", model.max_length)
    assert Stock(tmp_path).verdicts("(") == [[True], [False]]


def test_what_the_stock_class_cannot_hold_is_refused(tmp_path):
    with pytest.raises(Unsupported, match=r"uses prev.* export its source"):
        pausecomp.export(pausecomp.compile(DATA / "contains_aa.crasp"), tmp_path)
    with pytest.raises(InputError, match=r"fixed-point model .* export its source"):
        pausecomp.export(pausecomp.compile(DATA / "dyck1.crasp", precision="constant"), tmp_path)
    with pytest.raises(LimitError, match=r"1,000,001 positions .* lower --max-length"):
        pausecomp.export(DATA / "no_aaa.crasp", tmp_path, max_length=10**6)
    with pytest.raises(LimitError, match=r"1,000,001 positions .* lower --max-length"):
        pausecomp.export(DATA / "dyck1.crasp", tmp_path, max_length=10**6)
    built = from_tensors({"embedding": [[1], [0]], "readout.weight": [[1]]}, alphabet="a", precision="float32")
    with pytest.raises(Unsupported, match="built from tensors"):
        pausecomp.export(built, tmp_path)
    assert not list(tmp_path.iterdir())
