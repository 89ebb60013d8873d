import pickle
import shutil
import subprocess
from unittest import mock

import pytest

import pausecomp
from pausecomp.experiments.sweeps import grid, patterns
from tests.support.paths import DATA
from tests.support.sweeps import cells_of


def labels(*sources):
    return [cell.subject.label for cell in cells_of(*sources)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("parity:4..32", "parity:4 parity:8 parity:16 parity:32"),
        ("Parity:n=3..20", "parity:3 parity:6 parity:12"),
        ("parity:n={8,16},depth={2,3}", "parity:8,depth=2 parity:8,depth=3 parity:16,depth=2 parity:16,depth=3"),
        ("parity:depth=2, n={ 4..8 , 5 }", "parity:4,depth=2 parity:8,depth=2 parity:5,depth=2"),
        ("threshold:4,{1..3}", "threshold:4,k=1 threshold:4,k=2 threshold:4,k=3"),
        ("{and,or}:{2,2,02}", "and:2 or:2"),
        ("dyck", "dyck"),
        ("subsequence:{}", "subsequence:{}"),
    ],
)
def test_family_patterns(source, expected):
    assert labels(source) == expected.split()
    for label in expected.split():
        pausecomp.read(label)


@pytest.mark.skipif(not shutil.which("bash"), reason="no bash")
@pytest.mark.parametrize("text", ["a{1,2}b{3..5}", "{7..2..2}", "x{4..16,100}", "{a}", "{}", "fixed:{2..3}.{0,4}"])
def test_braces_expand_as_in_the_shell(text):
    printed = subprocess.run(["bash", "-c", f"echo {text}"], capture_output=True, text=True, check=True).stdout
    assert patterns.expand_braces(text) == printed.split()


def test_options_multiply_only_where_they_matter():
    options = {"precision": "float32,fixed:{2,3}.1", "lowering": ["plain", "fit"], "rounding": "zero,EVEN"}
    kinds = [cell.subject.kind for cell in cells_of("or:4", "dyck", lengths="4..16", **options)]
    assert kinds.count("circuit") == (1 + 2 * 2) * 2
    assert kinds.count("program") == (1 + 2 * 2) * 3
    assert [len(cells_of("dyck", rounding="zero,even", scan=scan)) for scan in (False, True)] == [1, 2]


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
def test_cycles_and_parameters_multiply_the_sources_that_they_change(tmp_path):
    pytest.importorskip("pyosys")
    path = tmp_path / "any.v"
    path.write_text("module any #(parameter W = 1) (input [W-1:0] a, output y); assign y = |a; endmodule")
    cells = cells_of(path, "or:3", "dyck", parameter="W=2..4", cycles="1,3")
    found = [tuple(map(cell.row().get, ("family", "n", "parameter", "cycles"))) for cell in cells]
    assert found == [
        *((f"{path},cycles={cycles}", width, f"W={width}", cycles) for width in (2, 4) for cycles in (1, 3)),
        *((f"or,cycles={cycles}", 3, None, cycles) for cycles in (1, 3)),
        ("dyck", 1024, None, None),
    ]
    assert [cell.subject.source(cell.options).num_inputs for cell in cells[:6]] == [2, 6, 4, 12, 3, 9]


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ({"W": range(2, 4)}, ["2", "3"]),
        (["W=2", "W={2..4}"], ["2", "3", "4"]),
        ("W={2'b01,2'b10}", ["{2'b01,2'b10}"]),
        ({"W": '"A,b"'}, ['"A,b"']),
    ],
)
def test_only_whole_numbers_make_a_parameter_a_pattern(given, values):
    readings = grid.Axes.of({"parameter": given}, None).readings
    assert [reading["parameter"] for reading in readings] == [(("W", value),) for value in values]


def test_a_cell_carries_its_source_and_the_limits(tmp_path):
    path = tmp_path / "odd{1,2}.bench"
    shutil.copy(DATA / "adder4.bench", path)
    with pausecomp.size_limits(gates=1234):
        (cell,) = pickle.loads(pickle.dumps(cells_of(str(path))))
    assert cell.subject.content.num_inputs == 9
    assert cell.limits.gates == 1234


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("partiy:4", {}, "did you mean parity"),
        ("missing.bench", {}, "cannot be read"),
        ("parity:8..4", {}, "write 4..8"),
        ("parity:4...8", {}, "whole number"),
        ("parity:size=4", {}, "no parameter size"),
        ("threshold:4", {}, "needs a value for k"),
        ("parity:{1..99999999999}", {}, "--limit cases"),
        ("parity:{1..2000}", {"precision": "fixed:{1..30}.{1..30}"}, "--limit cases"),
        ("parity:4", {"precision": "fixed:2"}, "unknown precision"),
        ("parity:4", {"rounding": []}, "is empty"),
        ("parity:4", {"colour": "red"}, "compile option"),
        ("parity:4", {"lut": "2,9"}, "from 2 to 8"),
        ("parity:4", {"radix": "two"}, "not a radix"),
        ("parity:4", {"layout": "wires,tall"}, "one of wires"),
        ("dyck", {"lengths": "-3"}, "not a length"),
    ],
)
def test_mistakes_are_refused_before_any_work(source, options, message):
    with pytest.raises(ValueError, match=message):
        cells_of(source, **options)


def test_reading_a_source_under_many_settings_shows_progress():
    with mock.patch.object(grid, "progress_bar") as bar, pytest.warns(UserWarning, match="no initial value"):
        grid.subjects_of([DATA / "counter3.bench"], grid.Axes.of({"cycles": "1..4"}, None))
    assert bar.call_args.args[2] == bar.return_value.__enter__.return_value.call_count == 3
