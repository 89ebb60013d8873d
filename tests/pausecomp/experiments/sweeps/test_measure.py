import itertools
import warnings

import numpy as np
import pytest

import pausecomp
from pausecomp.basics.costs import COSTS
from pausecomp.experiments.sweeps import measure, trials
from pausecomp.tools.prover import Proof
from tests.support.paths import DATA

pytestmark = [
    pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice"),
    pytest.mark.usefixtures("as_written"),
]


def sweep(sources, **settings):
    return pausecomp.sweep(sources, jobs=0, **settings)


def share_right(source, inputs, **options):
    model = pausecomp.compile(source, allow_inexact=True, **options)
    return np.mean((model.run(inputs) == pausecomp.evaluate(source, inputs)).all(1))


def words(symbols, length):
    return ["".join(word) for word in itertools.product(symbols, repeat=length)]


def test_a_row_has_the_sizes_of_the_model_that_compile_gives():
    for row in sweep("parity:12", precision="auto,constant,log,float32"):
        facts = pausecomp.compile("parity:12", precision=row["requested"]).info()
        names = ["tokens", "pause_tokens", "layers", "width", "bits", "weights", "position_parameters", "precision"]
        assert [row[name] for name in names] == [facts[name] for name in names]
        assert (row["n"], row["source_size"], row["source_depth"], row["samples"]) == (12, 1, 1, 4096)
        assert row["verdict"] == ("tested" if row["requested"] == "float32" else "proved")
        assert min(row["compile_seconds"], row["run_seconds"]) > 0


def test_layouts_table_sizes_and_radixes_are_axes():
    rows = sweep("adder:2", layout="wires,gates,chain,wide", lut=[None, 3], radix="2,8")
    assert len(rows) == 3 * 4 + 2  # `wide` has no addresses
    for row in rows:
        options = {name: row[name] for name in ("layout", "lut", "radix")}
        facts = pausecomp.compile("adder:2", **options).info()
        assert [row[name] for name in (*COSTS, "heads")] == [facts[name] for name in (*COSTS, "heads")]
        assert row["verdict"] == "proved"
    assert len({(row["layout"], row["lut"], row["radix"]) for row in rows}) == len(rows)


def test_a_budget_chooses_in_each_cell():
    fits, over = sweep("and:3", layout="chain,gates", lut=2, budget="layers=1")
    facts = pausecomp.compile("and:3", layout="chain", lut=2, budget="layers=1").info()
    assert [fits[name] for name in ("radix", *COSTS)] == [facts[name] for name in ("radix", *COSTS)]
    assert (fits["verdict"], over["verdict"], "no model fits" in over["note"]) == ("proved", "refused", True)


def test_a_format_that_is_too_small_is_built_and_its_failure_measured():
    with warnings.catch_warnings(action="error"):
        (row,) = sweep("majority:9", precision="fixed:2.1")
    assert (row["verdict"], row["exact"]) == ("wrong", False)
    assert 0 < row["accuracy"] == share_right("majority:9", words("01", 9), precision="fixed:2.1") < 1
    assert share_right("majority:9", [row["failing_input"]], precision="fixed:2.1") == 0


def test_the_prover_finds_what_the_samples_miss():
    (row,) = sweep("threshold:24,23", precision="fixed:2.1", accumulate="exact", samples=1)
    assert (row["accuracy"], row["verdict"], row["note"]) == (1, "wrong", "found by the prover")
    assert share_right("threshold:24,23", [row["failing_input"]], precision="fixed:2.1", accumulate="exact") == 0


def test_only_the_prover_says_proved(monkeypatch):
    assert sweep("and:3", time_limit=0)[0]["verdict"] == "tested"
    monkeypatch.setattr(trials, "prove", lambda *_, **__: Proof("undecided", "out of time"))
    (row,) = sweep("and:3")
    assert (row["verdict"], row["note"]) == ("tested", "not proved: out of time")


def test_failing_cells_are_rows(tmp_path, monkeypatch):
    broken = tmp_path / "broken.bench"
    broken.write_text("INPUT(a)\nOUTPUT(y)\ny = AND(a, nowhere)\n")
    with pausecomp.size_limits(gates=500):
        rows = sweep([broken, "and:1000", "and:0", DATA / "mux4.blif"], precision="constant")
    assert [row["verdict"] for row in rows] == ["refused"] * 3 + ["proved"]
    for row, reason in zip(rows, ["nowhere", "--limit gates", "at least 1"], strict=False):
        assert reason in row["note"]

    monkeypatch.setattr(trials, "prove", lambda *_, **__: 1 / 0)
    (row,) = sweep("and:3")
    assert (row["verdict"], row["layers"], row["note"]) == ("refused", 2, "ZeroDivisionError: division by zero")


def test_dense_attention_is_rationed(monkeypatch):
    monkeypatch.setattr(trials, "DENSE_SCORES", 1000)
    monkeypatch.setattr(trials.CircuitModel, "replays", lambda *_: False)
    small, large = sweep("or:{6,40}", precision="fixed:1.2")
    assert small["samples"] == 1000 // (13 * 14)
    assert (large["verdict"], large["tokens"]) == ("refused", 81)
    assert sweep("or:40", precision="fixed:1.2", samples=2)[0]["samples"] == 2


@pytest.mark.parametrize(
    ("source", "accumulate"), [("or:6", "stepwise"), ("or:6", "exact"), ("majority:7", "stepwise")]
)
def test_the_scan_finds_the_fewest_bits_that_are_right_on_all_inputs(source, accumulate):
    (row,) = sweep(source, scan=True, accumulate=accumulate)
    inputs = words("01", row["n"])
    assert row["bound_precision"] == pausecomp.compile(source, accumulate=accumulate).info()["precision"]
    assert (row["verdict"], share_right(source, inputs, precision=row["precision"], accumulate=accumulate)) == (
        "proved",
        1,
    )
    for total in range(1, row["bits"] - 1):
        for integer in range(1, total + 1):
            model = pausecomp.compile(
                source, precision=f"fixed:{integer}.{total - integer}", accumulate=accumulate, allow_inexact=True
            )
            assert not pausecomp.check(source, model).passed


def test_program_rows():
    short, long = sweep("dyck", lengths=[6, 200], precision="fixed:5.4")
    assert (short["n"], short["tokens"], short["samples"], short["source_depth"]) == (6, 7, 64, 2)
    assert short["accuracy"] == share_right("dyck", words("()", 6), precision="fixed:5.4")
    assert (long["verdict"], long["exact"]) == ("wrong", False)
    assert long["max_length"] < long["failing_length"] == len(long["failing_input"])
    assert share_right("dyck", [long["failing_input"]], precision="fixed:5.4") == 0
    assert [row["verdict"] for row in sweep("dyck", lengths=[0, 30], precision="log")] == ["tested"] * 2


def test_a_program_in_constant_precision_gets_the_provers_verdict(monkeypatch):
    (row,) = sweep("dyck", lengths=8, precision="constant")
    assert (row["verdict"], row["exact"], row["max_length"], row["rounding"]) == ("proved", True, None, "floor")
    refused, floor = sweep("dyck", lengths=8, precision="constant", rounding="zero,floor", time_limit=0)
    assert (refused["verdict"], "--rounding zero" in refused["note"], floor["verdict"]) == ("refused", True, "tested")

    source, other = (pausecomp.parse(f'#["a"] >= {count}', alphabet="a b") for count in (40, 41))
    nearly = pausecomp.compile(other, precision="constant")
    monkeypatch.setattr(measure.compiler, "build", lambda *_, **__: nearly)
    (row,) = sweep(source, lengths=8, precision="constant")
    assert (row["verdict"], row["accuracy"], row["note"]) == ("wrong", 1, "found by the prover")
    assert row["failing_length"] == len(row["failing_input"]) >= row["failing_input"].count("a") == 40


def test_the_scan_finds_the_shortest_failing_word():
    (row,) = sweep("dyck", lengths=64, precision="fixed:3.2", scan=True)
    wrong_at = (n for n in range(15) if share_right("dyck", words("()", n), precision="fixed:3.2") < 1)
    assert row["failing_length"] == next(wrong_at)


def test_the_scan_finds_a_format_for_a_program():
    (row,) = sweep("dyck", lengths=7, scan=True)
    assert row["bound_precision"] == pausecomp.compile("dyck", precision="log", max_length=7).info()["precision"]
    assert row["bits"] < row["bound_bits"]
    assert all(share_right("dyck", words("()", n), precision=row["precision"]) == 1 for n in range(8))


@pytest.mark.filterwarnings("ignore:.*no initial value")
def test_a_recurrent_model_is_measured_on_runs_and_proved_for_all_cycles():
    path = DATA / "counter3.bench"
    exact, coarse = pausecomp.sweep(path, layout="recurrent", radix=9, precision="auto,fixed:2.1", jobs=0)
    assert (exact["verdict"], exact["accuracy"], coarse["verdict"]) == ("proved", 1, "wrong")
    assert exact["tokens"] == pausecomp.compile(path, layout="recurrent").info()["tokens_a_cycle"]
    rows = pausecomp.frontier(path, layout="recurrent", lut="2,4", radix=2, jobs=0)
    assert {(row["layout"], row["verdict"]) for row in rows} == {("recurrent", "proved")}
    with pytest.raises(ValueError, match="apart from the other layouts"):
        pausecomp.sweep(path, layout="recurrent,chain")
