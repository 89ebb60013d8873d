import csv
import json
import operator
import shlex
import shutil
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest

import pausecomp
from pausecomp.basics.costs import COSTS
from pausecomp.basics.errors import InexactError, Notice
from pausecomp.experiments.sweeps import executors, measure
from pausecomp.tools.prover import Proof
from tests.support import cli

pytestmark = pytest.mark.usefixtures("as_written")

SOURCE = "or:18"
costs = operator.itemgetter(*COSTS)


def frontier(sources, *outputs, **settings):
    return pausecomp.frontier(sources, outputs, jobs=0, **settings)


def beats(ours, theirs):
    return ours != theirs and all(map(operator.le, ours, theirs))


@pytest.fixture
def built(monkeypatch):
    """The cells that are measured. Their rows are made up from what the search sized."""
    cells = []

    def execute(some):
        for cell in some:
            cells.append(cell)
            yield cell.row(**pausecomp.compile(cell.subject.label, **cell.options.keywords).info(), verdict="proved")

    monkeypatch.setattr(executors, "choose", lambda *_: execute)
    return cells


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("frontier")


@pytest.fixture(scope="module")
def rows(folder):
    return frontier(SOURCE, folder / "rows.csv", folder / "rows.json", folder / "rows.md")


def test_distinct_proved_points_in_every_layout_that_do_not_beat_each_other(rows):
    points = list(map(costs, rows))
    assert len(set(points)) == len(points) >= 8
    assert {row["layout"] for row in rows} == {"wires", "gates", "chain", "wide"}
    assert {row["verdict"] for row in rows} == {"proved"}
    assert not any(beats(*pair) for pair in product(points, points))


def test_no_compiled_model_of_a_grid_beats_a_row(rows):
    layouts = [{"layout": name, "radix": radix} for name in ("wires", "gates", "chain") for radix in (2, 4, 16)]
    points = set()
    for options, lut, precision in product([*layouts, {"layout": "wide"}], (None, 2, 3), ("auto", "log", "fixed:1.0")):
        with suppress(InexactError):
            points.add(costs(pausecomp.compile(SOURCE, lut=lut, precision=precision, **options).info()))
    assert len(points) > 30
    assert not any(beats(point, costs(row)) for point in points for row in rows)
    assert all(any(costs(row) == point or beats(costs(row), point) for row in rows) for point in points)


def test_the_options_of_a_row_build_it_again_in_every_notation(rows, folder):
    with open(folder / "rows.csv", encoding="utf-8") as file:
        flagged = list(csv.DictReader(file))
    shown = [line.split(" | ")[-1].removesuffix(" |") for line in (folder / "rows.md").read_text().splitlines()[4:]]
    assert json.loads((folder / "rows.json").read_text()) == rows
    for row, in_csv, in_markdown in zip(rows, flagged, shown, strict=True):
        assert costs(pausecomp.compile(row["source"], **row["options"]).info()) == costs(row)
        assert not in_csv["options"].startswith("-")  # which a spreadsheet takes for a formula
        assert shlex.split(in_csv["options"]) == shlex.split(in_markdown)
        status, out, err = cli.pausecomp(f"info {in_csv['source']} --json {in_csv['options']}")
        assert (status, err, costs(json.loads(out))) == (0, "", tuple(map(int, costs(in_csv))))


@pytest.mark.parametrize("name", ["rows.csv", "rows.json", "rows.md.journal"])
def test_a_table_resumes(tmp_path, monkeypatch, name):
    journal, path, measured = tmp_path / name, tmp_path / name.removesuffix(".journal"), []
    expected, whole = frontier("or:3", path, lut=2), journal.read_text()
    journal.write_text(whole[: whole.rindex("proved")])
    monkeypatch.setattr(measure, "measure", lambda cell, real=measure.measure: measured.append(cell) or real(cell))
    assert (frontier("or:3", path, lut=2), len(measured), journal.read_text()) == (expected, 1, whole)
    with pytest.raises(ValueError, match="different grid"):
        frontier("or:3", path, lut=3)
    with pytest.raises(ValueError, match="--overwrite"):
        pausecomp.sweep("or:3", path)


def test_chosen_costs_give_their_own_frontier_for_less_work(rows, built):
    def point(row):
        return row["layers"], row["pause_tokens"] + row["generated_tokens"]

    few, points = frontier(SOURCE, costs="layers,extra_tokens"), set(map(point, rows))
    assert sorted(map(point, few)) == sorted(p for p in points if not any(beats(q, p) for q in points))
    assert all(row["bits"] == min(other["bits"] for other in rows if point(other) == point(row)) for row in few)
    assert len(built) == len(few)


@pytest.mark.parametrize(("within", "factor"), [("50%", 1.5), (0.1, 1.1)])
def test_a_thinned_list_comes_near_every_model(rows, built, within, factor):
    few = list(map(costs, frontier(SOURCE, within=within)))
    assert set(few) < set(map(costs, rows)) and len(built) == len(few)
    for row in rows:
        assert any(all(a <= factor * b for a, b in zip(kept, costs(row), strict=True)) for kept in few)


def test_the_terminal_gets_a_short_list_that_spans_the_layouts(rows, built, monkeypatch):
    monkeypatch.setattr("pausecomp.experiments.sweeps.choice.MOST_IN_A_SHORT_LIST", 4)
    status, out, err = cli.pausecomp(f"frontier {SOURCE} --columns layout,parameters,cell")
    header, *lines = map(str.split, out.replace(",", "").splitlines())
    assert (status, header, len(built)) == (0, ["layout", "parameters", "cell"], len(lines))
    assert f"{len(lines)} of {len(rows)} unbeaten" in err and "--all" in err and len(lines) < len(rows)
    assert {int(line[2]) for line in lines} < {row["cell"] for row in rows}
    for layout in {row["layout"] for row in rows}:
        least = min(row["parameters"] for row in rows if row["layout"] == layout)
        assert [layout, str(least)] in [line[:2] for line in lines]
    status, out, err = cli.pausecomp(f"frontier {SOURCE} --all")
    assert (len(out.splitlines()), err) == (len(rows) + 1, "")


@pytest.mark.parametrize("suffix", [".csv", ".json", ".md", ".tex"])
def test_a_table_of_the_second_release_is_taken_over_unless_a_model_would_be_lost(tmp_path, built, suffix):
    released = Path(__file__).with_name("released")
    path, *_ = (shutil.copy(file, tmp_path) for file in sorted(released.glob(f"0.2.0-frontier{suffix}*")))
    before = Path(path).read_bytes()
    for source, options in [("and:3", {}), ("or:3", {"layout": "wide"})]:
        with pytest.raises(ValueError, match="different grid"):
            frontier(source, path, lut=3, radix=2, **options)
    assert Path(path).read_bytes() == before
    rows = frontier("or:3", path, lut=3, radix=2)
    assert frontier("or:3", path, lut=3, radix=2) == rows and len(built) == len(rows)
    for old in json.loads((released / "0.2.0-frontier.json").read_text()):
        assert any(all(map(operator.le, costs(row), costs(old))) for row in rows)


def test_options_and_a_budget_narrow_the_search(rows):
    within = frontier(SOURCE, budget={"bits": 5, "pauses": 9}, layout="gates,wide,chain")
    assert list(map(costs, within)) == [costs(row) for row in rows if row["bits"] <= 5 and row["pause_tokens"] <= 9]
    chosen = frontier(SOURCE, layout="gates", lut=[2, 3], precision="constant")
    assert {(row["layout"], row["lut"], row["bits"]) for row in chosen} == {("gates", 2, 4), ("gates", 3, 4)}


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
def test_the_options_carry_how_the_source_is_read(tmp_path):
    path = tmp_path / "toggle.bench"
    path.write_text("INPUT(a)\nOUTPUT(y)\nq = DFF(y)\ny = XOR(a, q)\n")
    status, out, _ = cli.pausecomp(
        "frontier --cycles 3 --keep-all --layout gates --lut 2 --jobs 0 --json", path, "or:2"
    )
    listed = json.loads(out)
    assert (status, {row["source"] for row in listed}) == (0, {str(path), "or:2"})
    for row in listed:
        assert {"cycles": 3, "keep_all": True}.items() <= row["options"].items()
        assert costs(pausecomp.compile(row["source"], **row["options"]).info()) == costs(row)


def test_sources_share_a_frontier_only_if_they_are_proved_equal():
    options = {"layout": "wires", "precision": "constant", "lut": "none", "radix": 2}
    sources = ["adder:4", "ripple-adder:4", "parity:5", "parity:5,form=tree", "majority:5"]
    with pytest.warns(Notice, match="adder:4, parity:5, majority:5 are not proved equal"):
        together = frontier(sources, **options)
    alone = {source: list(map(costs, frontier(source, **options))) for source in sources}
    for function, members in {"adder:4": sources[:2], "parity:5": sources[2:4], "majority:5": sources[4:]}.items():
        pooled = {point for member in members for point in alone[member]}
        own = [row for row in together if row["function"] == function]
        assert sorted(map(costs, own)) == sorted(p for p in pooled if not any(beats(q, p) for q in pooled))
        assert all(costs(row) in alone[row["source"]] for row in own)
    assert {"adder:4", "ripple-adder:4"} < {row["source"] for row in together}


def test_circuits_of_one_name_are_numbered():
    twins = [replace(pausecomp.read(source), name="gate") for source in ("and:2", "or:2")]
    with pytest.warns(Notice, match="not proved equal"):
        assert [row["source"] for row in frontier(twins, layout="wide", lut=2)] == ["gate", "gate (2)"]


def test_a_model_without_a_proof_gives_way_to_those_that_it_had_beaten(monkeypatch, tmp_path):
    def prove(source, model, *_, **__):
        return Proof("undecided", "out of time") if model.info()["lut"] == 3 else pausecomp.prove(source, model)

    options, path = {"layout": "wide", "precision": "constant"}, tmp_path / "rows.json"
    assert [row["lut"] for row in frontier("and:3", lut="2,3", **options)] == [3]
    monkeypatch.setattr(measure, "prove_model", prove)
    with pytest.warns(Notice, match="left out 1 model for want of a proof.*--lut 3.*out of time"):
        listed = frontier("and:3", path, lut="2,3", **options)
    assert [row["lut"] for row in listed] == [2]
    assert json.loads(path.read_text()) == listed
    with pytest.raises(ValueError, match="no model was proved"):
        frontier("and:3", lut=3, **options)


def test_a_wrong_result_of_espresso_is_not_called_proved(monkeypatch):
    monkeypatch.setattr("circuits.eda.minimize", lambda _: pausecomp.read("or:3"))
    with pytest.raises(ValueError, match=r"no model was proved.*wrong on"):
        frontier("and:3", layout="gates", lut=3, radix=2, minimize=True)


def test_the_command_prints_the_costs_and_draws_the_chosen_axes(tmp_path):
    pytest.importorskip("matplotlib")
    path = tmp_path / "figure.svg"
    status, out, err = cli.pausecomp("frontier --expr 'a ^ b & c' --lut 2 --jobs 0 --axes steps,bits --plot", path)
    header, *lines = map(str.split, out.splitlines())
    assert (status, err, header) == (0, "", ["source", *COSTS, "verdict", "options"])
    assert {tuple(line[7:9]) for line in lines} == {("proved", "--layout")}
    assert [name in path.read_text() for name in ("generated tokens", "bits", "layers")] == [True, True, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "give a SOURCE"),
        ("dyck", "dyck is a program"),
        ("or:2 broken.bench", "nowhere"),
        ("or:2 --precision float32", "fixed-point"),
        ("or:2 --time-limit 0", "above 0"),
        ("or:2 --costs layers,colour", "a cost must be one of"),
        ("or:2 --within 10", "written as 10% or as 0.1"),
        ("or:2 --within -5%", "written as 10% or as 0.1"),
        ("or:2 --columns accuracy", "a column must be one of"),
        ("or:2 --lut 9", "from 2 to 8"),
        ("or:2 --layout tall", "one of wires"),
        ("or:2 -o rows.xlsx", "no kind of table"),
        ("or:2 --plot figure.png --axes bits", "two different costs"),
        ("or:2 --lut 2 --budget width=1 -o rows.csv", "no model fits"),
        ("majority:9 --layout gates --lut 2 --radix 9 --precision constant", "not exact"),
    ],
)
def test_bad_requests_cost_no_proof_and_leave_no_file(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(executors, "choose", lambda *_: None)
    (tmp_path / "broken.bench").write_text("INPUT(a)\nOUTPUT(y)\ny = AND(a, nowhere)\n")
    status, out, err = cli.pausecomp(f"frontier {arguments}")
    assert (status, out, [path.name for path in tmp_path.iterdir()]) == (2, "", ["broken.bench"])
    assert message in err


def test_long_work_is_announced_before_it_starts(built, monkeypatch):
    def announced(message, *_, **__):
        notes.append((str(message), len(built)))

    notes = []
    monkeypatch.setattr("pausecomp.basics.progress.LONG", 0)
    monkeypatch.setattr("warnings.warn", announced)
    frontier("or:3", layout="wide", lut=3)
    assert [(text.split()[:2], done) for text, done in notes[:2]] == [(["the", "search,"], 0), (["measuring", "1"], 0)]
