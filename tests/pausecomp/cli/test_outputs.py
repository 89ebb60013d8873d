"""No output loses a file, and standard output loses no character."""

import io
import os
import shutil
import sys

import pytest

import pausecomp as api
from pausecomp.cli import main
from tests.support.cli import pausecomp
from tests.support.paths import DATA


@pytest.fixture
def victims(tmp_path, monkeypatch):
    """Files that must come through a test unchanged."""
    monkeypatch.chdir(tmp_path)
    for name in ("victim.bench", "netlist", "netlist.npz", "netlist.html", "netlist.csv", "netlist.svg"):
        shutil.copy(DATA / "adder4.bench", name)
    (tmp_path / "inputs.txt").write_text("11\n")
    for name in ("model.safetensors", "model.v", "model.jsonl"):
        api.compile("or:2").save(name)
    for name in ("link.html", "link.npz", "link.safetensors", "link.v"):
        os.symlink("victim.bench", name)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    yield
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "command",
    [
        *(f"explain or:2 11 -o {name}" for name in ("victim.bench", "netlist", "inputs.txt", "model.safetensors")),
        *(f"compile or:2 -o {name}" for name in ("netlist", "inputs.txt", "link.safetensors")),
        "explain or:2 11 -o link.html",
        "explain netlist.html 000000000 -o netlist.html",
        "convert or:2 -o model.v",
        "convert or:2 -o link.v",
        "convert victim.bench -o ./victim.bench",
        "decompile model.v -o model.v",
        "dataset or:8 --samples 2 -o model.jsonl",
        "dataset or:8 --samples 2 -o link.npz",
        "dataset netlist.npz -o netlist.npz",
        "sweep netlist.csv -o netlist.csv --overwrite --jobs 0",
        "sweep netlist.svg --plot netlist.svg --jobs 0",
        "frontier netlist.csv -o netlist.csv --overwrite --jobs 0",
        "frontier netlist.svg --plot netlist.svg --jobs 0",
    ],
)
def test_a_command_loses_no_file(command, victims):
    status, out, err = pausecomp(command)
    assert (status, out, err.count("\n"), "would be lost" in err) == (2, "", 1, True)


@pytest.mark.parametrize(
    "call",
    [
        lambda: api.explain("or:2", "11").save("victim.bench"),
        lambda: api.compile("or:2").save("victim.bench"),
        lambda: api.compile("or:2").save("inputs.txt"),
        lambda: api.convert("victim.bench", "victim.bench"),
        lambda: api.dataset("netlist.npz", "netlist.npz"),
    ],
)
def test_a_function_loses_no_file(call, victims):
    with pytest.raises(ValueError, match="would be lost"):
        call()


@pytest.mark.parametrize(
    "command", ["explain {} 11 -o page", "compile {} -o model", "convert {} -o x.v", "dataset {} -o x.vectors"]
)
def test_an_empty_file_and_an_earlier_output_are_replaced(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / command.split()[-1]
    path.touch()
    written = {(pausecomp(command.format(source)).status, path.read_bytes()) for source in ("or:2", "and:2")}
    assert [status for status, _ in written] == [0, 0]


def printed(arguments, encoding, monkeypatch, terminal=False):
    raw = type("Raw", (io.BytesIO,), {"isatty": lambda _: terminal})()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(raw, encoding=encoding))
    assert main([*map(str, arguments)]) == 0
    return raw.getvalue()


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "latin-1"])
def test_redirected_output_is_what_a_file_gets(encoding, monkeypatch):
    arguments = ["convert", DATA / "dyck1.crasp", "--to", "formula"]
    assert printed(arguments, encoding, monkeypatch).decode() == api.convert(DATA / "dyck1.crasp", to="formula")
    assert printed(["generate", "dyck", "--max-symbols", 0], encoding, monkeypatch).decode() == "ε\n"


def test_a_terminal_is_told_of_what_it_cannot_show(monkeypatch, capsys):
    assert rb"\u2264" in printed(["convert", DATA / "dyck1.crasp", "--to", "formula"], "cp1252", monkeypatch, True)
    assert "shown as escapes" in capsys.readouterr().err
