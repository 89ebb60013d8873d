"""`explain` for the layout `recurrent`. The oracle is the design, stepped by definition."""

from dataclasses import replace

import pytest

import pausecomp
from circuits import Latch
from pausecomp.basics.errors import InputError
from tests.pausecomp.tools.explainer.pages import page_data
from tests.support import cli
from tests.support.clocked import by_cycles, random_design, random_runs
from tests.support.paths import DATA

pytestmark = pytest.mark.filterwarnings("ignore:.*(no latches|no initial value|combinational core)")
COUNTER = DATA / "counter3.bench"


def by_step(history, steps):
    return [[bit for start, bit in history if start <= step][-1] for step in range(steps)]


@pytest.mark.parametrize("seed", range(12))
def test_the_table_and_the_page_follow_the_design_through_its_cycles(seed):
    design = random_design(seed)
    runs = random_runs(design, 1, 7, seed)
    explanation = pausecomp.explain(design, runs, layout="recurrent", lut=2, keep_all=seed % 2)
    data, wanted = page_data(explanation), list(zip(*by_cycles(design, runs)[0], strict=True))
    assert explanation and len(data["steps"]) == 7
    drawn = {node["name"]: node for node in data["nodes"] if node["kind"] == "output"}
    for name, bits in zip(design.output_names, wanted, strict=False):
        assert explanation.actual[name].tolist() == by_step(drawn[name]["history"], 7) == list(bits)
    for name in design.input_names[runs.shape[2] :]:
        assert explanation.actual[name][1:].tolist() == explanation.actual[f"next {name}"][:-1].tolist()
    assert all(node["history"] == node["expected"] for node in data["nodes"] if node["expected"])


def test_the_first_disagreement_names_its_cycle_and_the_page_opens_there():
    model = pausecomp.compile(COUNTER, layout="recurrent", keep_all=True)
    explanation = pausecomp.explain(COUNTER, "0" * 300 + "1" * 200, model.force({"count[2]": 0}))
    assert "count[2] (cycle 304, token" in explanation.disagreement and explanation.disagreement.endswith("0, not 1")
    assert (
        explanation.expected["count[2]"][302:306].tolist() == [0, 0, 1, 1] and not explanation.actual["count[2]"].any()
    )
    assert explanation.actual["next[2]"].tolist() == explanation.actual["next count[2]"].tolist()
    data = page_data(explanation)
    assert {token["text"] for token in data["tokens"][-3:]} == {f"next count[{k}]" for k in range(3)}
    assert data["firstCycle"] + data["faultStep"] == 304 and "cycles 284 to 323 of 500" in str(explanation)


def test_a_source_keeps_its_own_state_and_its_own_order_of_ports():
    text = "INPUT({})\nINPUT({})\nOUTPUT(y)\nq = DFF(d)\nn = NOT(b)\nd = AND(a, n)\ny = BUF(q)"
    model, source = (
        pausecomp.compile(pausecomp.parse(text.format(*"ab")), layout="recurrent"),
        pausecomp.parse(text.format(*"ba")),
    )
    explanation = pausecomp.explain(source, "01 10 00", model)
    assert explanation and explanation.actual["y"].tolist() == [0, 1, 0]
    started = pausecomp.explain(replace(source, latches=(Latch(1),)), "01", model)
    assert started.disagreement.startswith("signal q (cycle 0,")


def test_the_forms_of_a_run_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = pausecomp.compile(COUNTER, layout="recurrent")
    model.save("m")
    (name,) = model.input_names
    (tmp_path / "trace.csv").write_text(f"{name}\n1\n0\n1\n")
    shown = {
        cli.pausecomp(f"explain m {run}").out for run in ("101", f"{name}=1 {name}=0 {name}=1", "--inputs trace.csv")
    }
    assert len(shown) == 1 and "tokens a cycle" in (table := shown.pop()) and "expected" not in table
    (tmp_path / "ring.blif").write_text(".model ring\n.outputs y\n.latch a b 0\n.latch b a 1\n.names a y\n1 1\n.end\n")
    assert "actual    1 0 1" in cli.pausecomp("explain ring.blif --layout recurrent --cycles 3").out
    assert "only in the layout recurrent" in cli.pausecomp("explain or:1 --inputs trace.csv").err
    with pytest.raises(InputError, match="one run"):
        pausecomp.explain(model, ["1", "0"])
    with pytest.raises(InputError, match="patched in single cycles; use trace"):
        pausecomp.explain(model.patch(0, 1, "value", value=1), "11")
