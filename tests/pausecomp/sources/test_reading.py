import gzip

import pytest

import pausecomp
from pausecomp.basics.errors import InputError
from pausecomp.sources.families import families
from tests.support.paths import DATA


@pytest.mark.parametrize("name", ["adder4.bench", "dyck1.crasp", "no_aaa.crasp", "twice_as_many.foc", "ab_star.cr"])
@pytest.mark.parametrize("ending", ["", ".txt", ".v", ".crasp.gz"])
def test_a_file_is_known_by_its_content(name, ending, tmp_path):
    original, data = pausecomp.read(DATA / name), (DATA / name).read_bytes()
    path = tmp_path / f"a file{ending.replace('.crasp', (DATA / name).suffix)}"
    path.write_bytes(gzip.compress(data) if ending.endswith(".gz") else data)
    copy = pausecomp.read(path)
    assert type(copy) is type(original)
    assert copy.accept is original.accept if hasattr(copy, "accept") else copy.names == original.names


@pytest.mark.parametrize("spec", ["threshold:8,4", "threshold:k=4,n=8", "Threshold: 8, K = 4"])
def test_family_arguments_by_place_or_name(spec):
    assert pausecomp.evaluate(spec, ["11110000", "00000111"])[:, 0].tolist() == [True, False]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("parity", "needs a value for n"),
        ("parity:x", "whole number"),
        ("and:1,2", "too many"),
        ("and:m=2", "no parameter m"),
        ("and:2,n=2", "n twice"),
        ("parrity:4", "did you mean parity"),
        ("missing.bench", "cannot be read"),
        ("INPUT(a)\nOUTPUT(a)", "use pausecomp.parse"),
        (7, "expected a path"),
    ],
)
def test_bad_sources(spec, message):
    with pytest.raises(InputError, match=message):
        pausecomp.read(spec)


def test_a_million_blank_lines_are_not_searched_again_from_each(tmp_path):
    (tmp_path / "blank").write_text("\n" * 1_000_000 + "?")
    with pytest.raises(InputError, match="blank"):
        pausecomp.read(tmp_path / "blank")


def test_a_file_comes_before_a_family_but_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parity").write_text("INPUT(a)\nOUTPUT(a)\n")
    (tmp_path / "dyck").mkdir()
    assert pausecomp.read("parity").input_names == ("a",)
    assert pausecomp.read("dyck").alphabet == ("(", ")")


def test_text_is_an_expression_a_formula_or_a_netlist():
    assert pausecomp.parse("a & ~b | c").input_names == ("a", "b", "c")
    assert pausecomp.parse('#["a"] > #["b"]').alphabet == ("a", "b")
    assert pausecomp.parse("# comment\nINPUT(a)\nOUTPUT(a)").output_names == ("a",)


def test_usage_shows_optional_parameters():
    assert families()["mod"].usage == "mod:n[,m=3,r=0]"


def test_the_alphabet_reaches_a_family():
    assert pausecomp.read("subsequence:ab", alphabet="a b c").alphabet == ("a", "b", "c")
    with pytest.raises(InputError, match="leave out --alphabet"):
        pausecomp.read("dyck", alphabet="a b")
