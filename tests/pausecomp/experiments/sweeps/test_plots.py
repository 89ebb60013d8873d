import random
from dataclasses import replace

import pytest

import pausecomp
from pausecomp.basics.costs import COSTS
from pausecomp.basics.errors import Notice
from pausecomp.experiments.sweeps import panels, plots
from pausecomp.experiments.sweeps.staircase import LOOKS
from tests.support import cli
from tests.support.paths import DATA

pytestmark = pytest.mark.usefixtures("as_written")

pytest.importorskip("matplotlib")


@pytest.fixture(scope="module")
def rows():
    circuits = pausecomp.sweep("majority:4..16", precision="constant,log,fixed:2.1", time_limit=0, samples=64, jobs=0)
    return circuits + pausecomp.sweep(
        "dyck", precision="fixed:7.2,float32,constant", lengths="2,16", time_limit=0, jobs=0
    )


def figure_of(rows, names=(), pairs=()):
    return plots.figure(panels.of_sweep(rows, names, pairs))


def points(axes):
    return {(x, y) for line in axes.lines for x, y in line.get_xydata().tolist()}


def covered(axes):
    """The labels that have a marker under them."""
    marked = [line for line in axes.lines if line.get_marker() != "None"]
    dots = [dot for line in marked for dot in line.get_transform().transform(line.get_xydata())]
    return [text for text in axes.texts if text.get_window_extent().count_contains(dots)]


def test_colour_follows_the_family_and_line_style_the_layout(rows):
    families, layouts = [f"f{k}" for k in range(6)], [*LOOKS, "another"]
    made = [
        rows[0] | {"family": family, "layout": layout, "n": n, "layers": n + 10 * i + 100 * j}
        for i, family in enumerate(families)
        for j, layout in enumerate(layouts)
        for n in (2, 4)
    ]
    figure = figure_of(made)
    (axes,), (legend,) = figure.subfigs[0].axes, figure.subfigs[0].legends  # nothing but the depth varies
    key = dict(zip((text.get_text() for text in legend.get_texts()), legend.get_lines(), strict=True))
    assert list(key) == families + layouts and len(axes.lines) == len(families) * len(layouts)
    assert len({key[name].get_color() for name in families}) == len(families)
    assert len({key[name].get_marker() for name in layouts}) == len(layouts)
    for line in axes.lines:
        layout, family = divmod(int(line.get_ydata()[0]) // 10, 10)
        assert line.get_color() == key[families[family]].get_color()
        assert line.get_marker() == key[layouts[layout]].get_marker()


@pytest.mark.filterwarnings("ignore:.*no initial value")
def test_a_curve_over_cycles_says_so():
    rows = pausecomp.sweep(DATA / "counter3.bench", cycles="2..8", layout="chain", time_limit=0, jobs=0)
    steps = next(axes for axes in figure_of(rows).axes if axes.get_title() == "Chain of thought")
    assert steps.get_xlabel() == "cycles" and [row["n"] for row in rows] == [2, 4, 8]
    assert points(steps) == {(row["cycles"], row["generated_tokens"]) for row in rows}


def test_the_name_of_a_grey_curve_covers_no_point(rows):
    def names(made):
        (axes,) = figure_of(made, ["tokens"]).axes
        assert not covered(axes)
        return {text.get_text(): text.xy for text in axes.texts}

    made = [rows[0] | {"n": n, "pause_tokens": n * n} for n in (2, 64, 256)]
    x, y = names(made)["n³"]
    assert "n³" not in names([*made, rows[0] | {"n": round(x * 0.93), "pause_tokens": min(round(y * 1.3), 256 * 256)}])


def test_the_figure_shows_the_rows_with_labels(rows):
    figure = figure_of(rows)
    titles = [axes.get_title() for axes in figure.axes]
    assert {"Pause tokens", "Accuracy against precision", "Frontier: majority, n = 16", "Usable length"} < set(titles)
    assert all(axes.get_xlabel() for axes in figure.axes)
    for part in figure.subfigs:
        looks = [(line.get_marker(), line.get_color()) for line in part.legends[0].get_lines()]
        assert len(set(looks)) == len(looks) > 0
    width = figure.axes[titles.index("Width")]
    assert {(row["n"], row["width"]) for row in rows if row["kind"] == "circuit"} < points(width)
    (failed,) = {row["failing_length"] for row in rows} - {None}
    lengths = figure.axes[titles.index("Usable length")]
    assert [lengths.get_yticklabels()[round(y)].get_text() for x, y in points(lengths) if x == failed] == ["fixed:7.2"]
    assert any("log₂ n" in text.get_text() for text in width.texts)


@pytest.mark.parametrize(("x", "y"), [("layers", "width"), ("extra_tokens", "parameters"), ("bits", "pause_tokens")])
def test_the_staircase_has_the_unbeaten_right_models_and_labels_that_do_not_collide(rows, x, y):
    draw = random.Random(x)
    wrong = rows[0] | {"verdict": "wrong"} | dict.fromkeys(COSTS, 0)
    right = [
        rows[0]
        | {name: int(2 ** draw.uniform(-1, 9)) for name in COSTS}
        | {"layout": draw.choice(list(LOOKS)), "lut": draw.randint(2, 8)}
        for _ in range(40)
    ]
    (axes,) = figure_of([wrong, *right, *right], ["frontier"], [(x, y)]).axes
    for row in right:
        row["extra_tokens"] = row["pause_tokens"] + row["generated_tokens"]

    def drawn(name):
        return [[*map(tuple, line.get_xydata().tolist())] for line in axes.lines if line.get_gid() == name]

    def unbeaten(places):
        return sorted(a for a in places if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in places))

    assert drawn("frontier")[0][1:-1] == unbeaten({(row[x], row[y]) for row in right})
    for layout, (colour, _) in LOOKS.items():
        places = {(row[x], row[y]) for row in right if row["layout"] == layout}
        assert drawn(layout)[0] == unbeaten(places)
        assert sorted(place for line in drawn(layout) for place in line) == sorted(places)
        assert {line.get_color() for line in axes.lines if line.get_gid() == layout} == {colour}
    boxes = [text.get_window_extent() for text in axes.texts]
    assert not covered(axes)
    assert len(boxes) >= 4
    assert all(box.count_overlaps(boxes) == 1 and axes.bbox.count_contains(box.corners()) == 4 for box in boxes)
    for text in axes.texts:
        assert any(text.xy == (row[x], row[y]) and f"K={row['lut']}" in text.get_text() for row in right)


def test_every_function_has_a_frontier_under_its_whole_title(rows, monkeypatch):
    names = [*(f"benchmarks/of/a/rather/long/name/{k}/c.bench" for k in range(4)), "unique.bench"]
    many = [rows[0] | {"family": None, "source": name.replace("unique", "folder/unique")} for name in names]
    figure = figure_of(many, ["frontier"])
    assert [axes.get_title().replace("\n", "") for axes in figure.axes] == [f"Frontier: {name}" for name in names]
    assert all(figure.bbox.count_contains(axes.title.get_window_extent().corners()) == 4 for axes in figure.axes)
    monkeypatch.setattr(plots, "MOST_PANELS", 1)
    with pytest.warns(Notice, match="no room for the last 4 of its 5 panels"):
        figure_of(many, ["frontier"])


@pytest.mark.parametrize(("suffix", "start"), [(".png", b"\x89PNG"), (".SVG", b"<?xml"), (".pdf", b"%PDF")])
def test_files_of_one_oddly_named_row(tmp_path, suffix, start):
    path = tmp_path / f"figure{suffix}"
    pausecomp.sweep(replace(pausecomp.read("or:2"), name=r"_$\nosuch{$<b>"), plot=path, panels="accuracy", jobs=0)
    assert path.read_bytes().startswith(start)
    assert suffix != ".SVG" or "<b>" not in path.read_text(encoding="utf-8")


def test_what_cannot_be_drawn_is_noted(rows):
    with pytest.warns(Notice, match="in the panel length"):
        assert not figure_of(rows[:3], ["length"]).axes
    with pytest.warns(Notice, match="no room for 6 of the series"):
        figure_of([rows[0] | {"family": f"f{k}"} for k in range(30)], ["bits"])


def test_the_command_prints_a_table_and_its_refusals(tmp_path):
    status, out, err = cli.pausecomp("sweep or:{0,2} --expr 'a ^ b' --jobs 0 --plot", tmp_path / "figure.svg")
    assert (status, [line.split()[-1] for line in out.splitlines()]) == (0, ["verdict", "proved", "refused", "proved"])
    assert err.startswith("note: refused or:0: ")
    assert (tmp_path / "figure.svg").exists()


def test_a_layout_has_one_colour_in_all_panels_and_none_is_drawn_along_zero_tokens(rows):
    made = [
        rows[0] | {"layout": layout, "optimize": goal, "n": n, "pause_tokens": n * (layout == "gates")}
        for layout in ("gates", "wide")
        for goal in (None, "depth")
        for n in (2, 4)
    ]
    (axes,) = figure_of(made, ["tokens"]).axes
    assert points(axes) == {(2, 2), (4, 4)}
    assert {line.get_color() for line in axes.lines if len(line.get_xdata())} == {LOOKS["gates"][0]}
