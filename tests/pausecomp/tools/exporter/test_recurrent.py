"""A clocked design as a Mistral. The oracle is the design, stepped by definition."""

import re

import numpy as np
import pytest
import torch

import pausecomp
from pausecomp.basics.errors import InexactError, Notice, Unsupported
from tests.pausecomp.tools.exporter.stock import Stock
from tests.support import cli
from tests.support.clocked import by_cycles, random_design, random_runs
from tests.support.paths import DATA

pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore:.*(latch|initial value)")


@pytest.mark.parametrize(("seed", "inputs", "latches"), [(0, 2, 4), (1, 0, 3), (2, 1, 0), (3, 1, 5)])
def test_random_designs(seed, inputs, latches, tmp_path):
    design = random_design(seed, inputs, latches)
    done = pausecomp.export(design, tmp_path, layout="recurrent", rotate=seed or None)
    assert (done.architecture, done.table_entries, all(done.right_in.values())) == ("MistralForCausalLM", 1, True)
    runs, loaded = random_runs(design, 3, 6), pausecomp.load(tmp_path)
    assert loaded.run(runs).tolist() == by_cycles(design, runs)
    tokenizer = Stock(tmp_path).tokenizer
    assert sum(tokenizer(loaded.prompt(runs[:1])).input_ids, []) == loaded.tokenize(runs[:1])[0].tolist()  # noqa: RUF017


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_stock_decoding_goes_on_from_any_position_in_a_cache_that_does_not_grow(dtype, tmp_path):
    design = random_design(5, inputs=2, latches=3)
    pausecomp.export(design, tmp_path, layout="recurrent")
    stock, runs = Stock(tmp_path, dtype=dtype), random_runs(design, 1, 8)
    period, cache, ids, read = stock.about["length"], None, [], 0
    for text in pausecomp.load(tmp_path).prompt(runs):
        ids += stock.tokenizer(text).input_ids
        for _ in range(stock.about["generated_tokens"]):
            positions = 10**9 + torch.arange(read, len(ids))[None]
            step = stock.model(torch.tensor([ids[read:]]), position_ids=positions, cache=cache, use_cache=True)
            cache, read = step.cache, len(ids)
            ids.append(int(step.logits[0, -1].argmax()))
            assert cache.layers[0].keys.shape[2] <= period
    places = list(zip(stock.about["output_positions"], stock.about["output_token_ids"], strict=True))
    found = [[pair.index(ids[cycle * period + position + 1]) for position, pair in places] for cycle in range(8)]
    assert [found] == by_cycles(design, runs)


def test_the_commands_take_the_folder(tmp_path, monkeypatch, capsys):
    source = DATA / "counter3.bench"
    assert "tokens a cycle" in cli.pausecomp("export --layout recurrent", source, "-o", tmp_path).out
    assert cli.pausecomp("check --cycles 9 --samples 4", source, "--model", tmp_path).status == 0
    assert (
        cli.pausecomp("run", tmp_path, "11011").out
        == cli.pausecomp("run --layout recurrent", source, "11011").out
        != ""
    )
    first, second = cli.pausecomp("prompt", tmp_path, "10").out.splitlines()
    assert (first.count("=0>"), first.count("=1>"), second.count("<"), second[-3:]) == (3, 1, 1, "=0>")
    monkeypatch.chdir(tmp_path)
    card = (tmp_path / "README.md").read_text(encoding="utf-8")
    exec(re.search(r"(?ms)^```python\n(.*?)^```$", card)[1], {})
    assert capsys.readouterr().out == cli.pausecomp("run", tmp_path, re.search(r"=([01])>', ", card)[1]).out
    stock = Stock(tmp_path)
    assert stock.tokenizer.unk_token_id in stock.tokenizer(first[first.index("><") + 1 :]).input_ids
    stock.model.lm_head.weight.data.zero_()
    stock.model.save_pretrained(tmp_path)
    with pytest.warns(Notice, match="not as it was exported"), pytest.raises(InexactError, match="neither 0 nor 1"):
        pausecomp.load(tmp_path).run(np.ones((1, 2, 1), dtype=bool))


def test_a_wrong_compile_is_caught(tmp_path, monkeypatch):
    design, other = (pausecomp.parse(f"INPUT(a)\nOUTPUT(q)\nq = DFF(d)\nd = {gate}(a, q)") for gate in ("XOR", "AND"))
    wrong = pausecomp.compile(other, layout="recurrent", precision="float32")
    monkeypatch.setattr("pausecomp.tools.exporter.circuit.build", lambda *_: wrong)
    with pytest.raises(InexactError, match="not that of the source"):
        pausecomp.export(design, tmp_path, layout="recurrent")


@pytest.mark.parametrize(
    ("name", "options", "message"), [("out", {"architecture": "gpt2"}, "no window"), ("out.gguf", {}, "--cycles")]
)
def test_refusals(name, options, message, tmp_path):
    with pytest.raises(Unsupported, match=message):
        pausecomp.export(DATA / "counter3.bench", tmp_path / name, layout="recurrent", **options)
    assert not list(tmp_path.iterdir())


def test_a_design_without_inputs_needs_none_for_its_prompts(tmp_path):
    pausecomp.export(random_design(1, 0, 3), tmp_path, layout="recurrent", cycles=2)
    assert cli.pausecomp("prompt", tmp_path).out.endswith("<start=0>\n<start=0>\n")
    assert cli.pausecomp("prompt --cycles 3", tmp_path).out.count("<start=0>") == 3


def test_the_clock_is_known_beside_a_netlist_that_keeps_it_as_an_input(tmp_path):
    pausecomp.export(DATA / "serial_adder.v", tmp_path / "adder", layout="recurrent")
    assert (
        cli.pausecomp("decompile --layout recurrent", DATA / "serial_adder.v", "-o", tmp_path / "adder.aag").status == 0
    )
    assert pausecomp.check(tmp_path / "adder.aag", tmp_path / "adder", cycles=3)


def test_a_short_run_of_a_spreadsheet_gets_no_prompt_beyond_its_end(tmp_path):
    pausecomp.export(DATA / "counter3.bench", tmp_path / "counter", layout="recurrent")
    (sheet := tmp_path / "runs.csv").write_text("run,enable\n1,1\n1,0\n2,1\n")
    first, second, third = cli.pausecomp("prompt", tmp_path / "counter", "--inputs", sheet).out.splitlines()
    assert (second, third) == ("<enable=0>", first)
