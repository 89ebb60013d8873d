"""Saving and resuming. The rows are made up, since no test here looks at what is measured."""

import csv
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import pausecomp
from pausecomp.experiments.sweeps import executors, notations, tables
from tests.support import cli
from tests.support.paths import DATA

RELEASED = Path(__file__).with_name("released")
SUFFIXES = [".csv", ".json", ".md", ".tex"]
NAMES = ['=HYPERLINK("x")', "+1", "-2", "@a", "'b", " =c", "a|b*c*_d_`e`<i>[f](g)&amp;-->", r"\input{x}%$&#~^", "é\n\0"]


@pytest.fixture
def measured(monkeypatch):
    """The numbers of the cells that were run."""
    numbers = []

    def execute(cells):
        for cell in reversed(cells):
            numbers.append(cell.number)
            yield cell.row(verdict="tested", accuracy=1 / 3, exact=True, bits=4, failing_input="0010", note='a,"b"')

    monkeypatch.setattr(executors, "choose", lambda *_: execute)
    return numbers


def named(name):
    return replace(pausecomp.read("and:2"), name=name)


@pytest.mark.parametrize("name", ["rows.csv", "rows.json", "rows.tex.journal"])
def test_a_journal_cut_anywhere_resumes_to_the_whole_one(tmp_path, measured, name):
    journal, path, sources = tmp_path / name, tmp_path / name.removesuffix(".journal"), ["or:{2,3}", named("é")]
    rows, whole = pausecomp.sweep(sources, path), journal.read_bytes()
    table = tables.TableFile(path, notations.Heading(rows[0]["grid"], list(rows[0]), []))
    # Lines are read one by one, so the bytes near their ends matter most.
    ends = [match.end() for match in re.finditer(b"\n|\xc3", whole)]
    for size in sorted(
        {*range(0, len(whole), 37), *(size for end in ends for size in range(max(end - 18, 0), end + 1))}
    ):
        journal.write_bytes(whole[:size])
        held = table.saved(lambda saved, _: saved)
        assert held == rows[: len(held)]
        if size % 185 == 0:
            measured.clear()
            assert pausecomp.sweep(sources, path) == rows
            assert (journal.read_bytes(), sorted(measured)) == (whole, list(range(len(held), 3)))
    assert held == rows


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_another_grid_or_file_is_replaced_only_on_request(tmp_path, measured, suffix):
    path, source = tmp_path / f"rows{suffix}", tmp_path / "gate.bench"
    source.write_text("INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = AND(a, b)\n")
    pausecomp.sweep(source, path)
    before = path.read_bytes()
    source.write_text(f"# a comment\n{source.read_text()}")
    pausecomp.sweep(source, path)
    assert measured == [0]
    for changes in ({"precision": "auto,log"}, {"seed": 1}, {"scan": True}, {"keep_all": True}):
        with pytest.raises(ValueError, match=r"different grid.*--overwrite"):
            pausecomp.sweep(source, path, **changes)
    source.write_text(source.read_text().replace("AND", "OR"))
    with pytest.raises(ValueError, match="a source has changed"):
        pausecomp.sweep(source, path)
    assert path.read_bytes() == before
    pausecomp.sweep(source, path, overwrite=True)
    assert path.read_bytes() != before

    for text in ("my notes", "a,b\n1,2\n", '[\n  {"mine": 1}\n]\n'):
        path.write_text(text)
        with pytest.raises(ValueError, match="not a sweep's table"):
            pausecomp.sweep(source, path)
        assert path.read_text() == text


def test_a_journal_counts_only_beside_its_own_table(tmp_path, measured):
    path, other = tmp_path / "rows.md", tmp_path / "other.md"
    pausecomp.sweep("or:2", path)
    path.unlink()
    pausecomp.sweep("or:2", path)
    assert measured == [0, 0]
    pausecomp.sweep("and:2", other)
    other.replace(path)
    with pytest.raises(ValueError, match="different grid"):
        pausecomp.sweep("or:2", path)


def test_a_table_saved_with_bom_and_crlf_resumes_and_fills_another(tmp_path, measured):
    first, second = tmp_path / "a.CSV", tmp_path / "b.json"
    rows = pausecomp.sweep("or:2..8", first)
    first.write_bytes(b"\xef\xbb\xbf" + first.read_bytes().replace(b"\n", b"\r\n\r\n").replace(b"True", b"TRUE"))
    assert pausecomp.sweep("or:2..8", [first, second]) == rows == json.loads(second.read_text())
    assert len(measured) == 3


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_table_of_the_first_release_resumes(tmp_path, monkeypatch, measured, suffix):
    monkeypatch.chdir(DATA)
    path = shutil.copy(RELEASED / f"0.1.0{suffix}", tmp_path)
    released = json.loads((RELEASED / "0.1.0.json").read_text())
    for _ in range(2):
        rows = pausecomp.sweep(
            ["majority:8", "or:0", "mux4.blif", "dyck1.crasp"], path, precision="auto,fixed:2.1", lengths=8
        )
        assert sorted(measured) == [old["cell"] for old in released if old["verdict"] == "refused"] == [2, 3]
        assert all(old.items() <= rows[old["cell"]].items() for old in released if old["verdict"] != "refused")


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_table_of_the_second_release_resumes(tmp_path, monkeypatch, measured, suffix):
    monkeypatch.chdir(DATA)
    path, *_ = (shutil.copy(file, tmp_path) for file in sorted(RELEASED.glob(f"0.2.0{suffix}*")))
    options = {"layout": "wires,chain", "precision": "constant", "lengths": 8, "cycles": 2}
    for _ in range(2):
        rows = pausecomp.sweep(["or:3", "mux4.blif", "dyck1.crasp"], path, **options)
        pairs = zip(json.loads((RELEASED / "0.2.0.json").read_text()), rows, strict=True)
        assert measured == [] and all(old.items() <= row.items() for old, row in pairs)
        assert [row["cycles"] for row in rows] == [2, 2, 2, 2, None]


def test_tables_for_people_take_a_choice_of_columns(tmp_path, measured):
    paths = [tmp_path / f"rows{suffix}" for suffix in SUFFIXES]
    rows = pausecomp.sweep("or:2", paths)
    assert pausecomp.sweep("or:2", paths, columns=["Bits, source", "extra_tokens"]) == rows and measured == [0]
    assert paths[2].read_text().splitlines()[2::2] == ["| bits | source | extra tokens |", "| 4 | or:2 |  |"]
    body = r"\begin{tabular}{rlr}|\toprule|bits & source & extra tokens \\|\midrule|4 & or:2 &  \\|\bottomrule"
    assert paths[3].read_text().splitlines()[2:-1] == body.split("|")
    assert json.loads(paths[1].read_text()) == rows


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_table_resumes_though_a_file_that_it_refused_can_be_read(tmp_path, monkeypatch, measured, suffix):
    """The sample is the release's, which did not know the gate GT and refused the program as it then stood."""
    monkeypatch.chdir(tmp_path)
    path = shutil.copy(RELEASED / f"0.1.0-unread{suffix}", tmp_path)
    Path("gate.bench").write_text("INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = GT(a, b)\n")
    Path("words.crasp").write_text('alphabet: a b\naccept := #["a"] >= 1\n')
    with pytest.raises(ValueError, match="different grid"):
        pausecomp.sweep(["gate.bench", "words.crasp", "or:3"], path, lengths="2,4")
    for _ in range(2):
        rows = pausecomp.sweep(["gate.bench", "words.crasp", "or:2"], path, lengths="2,4")
        assert sorted(measured) == [0, 1, 2]
        assert (rows[3]["source"], rows[3]["cell"], rows[3]["verdict"]) == ("or:2", 3, "proved")


def test_a_second_sweep_is_kept_off_a_table_that_is_being_written(tmp_path, monkeypatch):
    path, link = tmp_path / "rows.csv", tmp_path / "link.csv"
    link.symlink_to(path)

    def execute(cells):
        if cells[0].subject.label == "or:2":
            for name, overwrite in ((path, False), (link, True)):
                with pytest.raises(ValueError, match="another sweep is writing"):
                    pausecomp.sweep("and:2", name, overwrite=overwrite)
        yield cells[0].row(verdict="proved")

    monkeypatch.setattr(executors, "choose", lambda *_: execute)
    pausecomp.sweep("or:2", [path, link])
    assert "or:2" in path.read_text()
    pausecomp.sweep("and:2", path, overwrite=True)
    assert sorted(tmp_path.iterdir()) == [link, path]


def test_rows_are_saved_as_they_finish_and_refusals_are_tried_again(tmp_path, monkeypatch):
    path, asked = tmp_path / "rows.json", []

    def execute(cells):
        asked.append([cell.number for cell in cells])
        yield cells[0].refusal("too large")
        yield cells[1].row(verdict="proved")
        raise KeyboardInterrupt

    monkeypatch.setattr(executors, "choose", lambda *_: execute)
    for saved in (2, 3):
        assert cli.pausecomp("sweep or:2..16 -o", path).status == 130
        assert len(json.loads(path.read_text())) == saved
    assert asked == [[0, 1, 2, 3], [0, 2, 3]]


def test_names_stay_text(tmp_path, measured):
    paths = [tmp_path / f"rows{suffix}" for suffix in SUFFIXES]
    rows = pausecomp.sweep([*map(named, NAMES)], paths)
    texts = [*NAMES[:-1], r"é\n\x00"]
    assert [row["source"] for row in rows] == texts
    for path in paths:
        assert pausecomp.sweep([*map(named, NAMES)], path) == rows
    assert len(measured) == len(NAMES)

    with paths[0].open(encoding="utf-8") as file:
        fields = [row["source"] for row in csv.DictReader(file)]
    assert fields == [f"'{text}" for text in texts[:6]] + texts[6:]

    latex = [line for line in paths[3].read_text(encoding="utf-8").splitlines() if " tested " in line]
    assert len(latex) == len(NAMES)
    for line in latex:
        plain = re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[^\\]\}", "", line.removesuffix(r" \\").split(" & ")[0])
        assert not set(plain) & set("\\&%$#_{}~^<>|[")

    parser = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    tokens = parser.parse(paths[2].read_text(encoding="utf-8"))
    firsts = [tokens[place + 2].children for place, token in enumerate(tokens) if token.type == "tr_open"][1:]
    assert [[(c.type, c.content) for c in cell] for cell in firsts] == [[("text", text.strip())] for text in texts]
    assert all(token.content.count("-->") == 1 for token in tokens if token.type == "html_block")


def test_only_a_perfect_score_looks_like_one():
    assert [notations.shown({"accuracy": value}, "accuracy") for value in (1.0, 0.99999)] == ["1.000", "0.999"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o rows.xlsx", "no kind of table"),
        ("-o nowhere/rows.csv", "cannot be written"),
        ("--plot nowhere/figure.png", "cannot be written"),
        ("--plot figure.jpg", "no kind of figure"),
        ("--plot figure.png --panels colour", "a panel must be one of"),
        ("--panels bits", "--plot"),
        ("--columns bits,colour", "a column must be one of"),
        ("--cycles 0..4", "--cycles must be"),
        ("--parameter W", "NAME=VALUE"),
        ("--parameter W=8..4", "write 4..8"),
        ("--axes bits,layers", "--plot"),
        ("--plot figure.png --axes bits", "two different costs"),
        ("--plot figure.png --axes bits,colour", "an axis must be one of"),
        ("--time-limit nan", "--time-limit"),
        ("gate.md -o gate.md --overwrite", "being read"),
    ],
)
def test_bad_requests_cost_no_work(tmp_path, monkeypatch, measured, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gate.md").write_text("INPUT(a)\nOUTPUT(y)\ny = NOT(a)\n")
    status, out, err = cli.pausecomp(f"sweep or:2 {arguments}")
    assert (status, out, measured) == (2, "", [])
    assert message in err
