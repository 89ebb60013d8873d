from dataclasses import replace

import pytest

import pausecomp
from pausecomp.basics.errors import Notice
from pausecomp.experiments.sweeps import plots
from tests.support import cli

pytest.importorskip("matplotlib")


@pytest.fixture(scope="module")
def rows():
    circuits = pausecomp.sweep("majority:4..16", precision="constant,log,fixed:2.1", time_limit=0, samples=64, jobs=0)
    return circuits + pausecomp.sweep("dyck", precision="fixed:7.2,float32", lengths="2,16", jobs=0)


def points(axes):
    return {(x, y) for line in axes.lines for x, y in line.get_xydata().tolist()}


def test_the_figure_shows_the_rows_with_labels_and_without_relying_on_colour(rows):
    figure = plots.figure(rows)
    titles = [axes.get_title() for axes in figure.axes]
    assert {"Pause tokens", "Accuracy against precision", "Frontier: majority, n = 16", "Usable length"} < set(titles)
    assert all(axes.get_xlabel() for axes in figure.axes)
    for part in figure.subfigs:
        markers = [line.get_marker() for line in part.legends[0].get_lines()]
        assert len(set(markers)) == len(markers) > 0
    width = figure.axes[titles.index("Width")]
    assert {(row["n"], row["width"]) for row in rows if row["kind"] == "circuit"} < points(width)
    (failed,) = {row["failing_length"] for row in rows} - {None}
    assert (failed, 0) in points(figure.axes[titles.index("Usable length")])
    assert any("log₂ n" in text.get_text() for text in width.texts)


def test_the_frontier_leaves_out_wrong_models_and_fills_the_best(rows):
    constant, log, wrong = [row for row in rows if row["source"] == "majority:16"]
    worse = log | {"requested": "other", "layers": 64}
    (axes,) = plots.figure([constant, log, wrong, worse], ["frontier"]).axes
    filled = {tuple(line.get_xydata()[0]): line.get_mfc() != "none" for line in axes.lines if len(line.get_xdata())}
    assert wrong["verdict"] == "wrong"
    assert filled == {(row["layers"], row["pause_tokens"]): row is not worse for row in (constant, log, worse)}


@pytest.mark.parametrize(("suffix", "start"), [(".png", b"\x89PNG"), (".SVG", b"<?xml"), (".pdf", b"%PDF")])
def test_files_of_one_oddly_named_row(tmp_path, suffix, start):
    path = tmp_path / f"figure{suffix}"
    pausecomp.sweep(replace(pausecomp.read("or:2"), name=r"_$\nosuch{$<b>"), plot=path, panels="accuracy", jobs=0)
    assert path.read_bytes().startswith(start)
    assert suffix != ".SVG" or "<b>" not in path.read_text(encoding="utf-8")


def test_what_cannot_be_drawn_is_noted(rows):
    with pytest.warns(Notice, match="in the panel length"):
        assert not plots.figure(rows[:3], ["length"]).axes
    with pytest.warns(Notice, match="no room for 6 of the series"):
        plots.figure([rows[0] | {"family": f"f{k}"} for k in range(30)], ["bits"])


def test_the_command_prints_a_table_and_its_refusals(tmp_path):
    status, out, err = cli.pausecomp("sweep or:{0,2} --expr 'a ^ b' --jobs 0 --plot", tmp_path / "figure.svg")
    assert (status, [line.split()[-1] for line in out.splitlines()]) == (0, ["verdict", "proved", "refused", "proved"])
    assert err.startswith("note: refused or:0: ")
    assert (tmp_path / "figure.svg").exists()
