import gzip
import json
import shutil
from dataclasses import fields

import pytest

import pausecomp as api
from pausecomp.basics.options import Options, Reading
from pausecomp.cli import COMMANDS, group
from tests.support.cli import pausecomp
from tests.support.paths import DATA, shared


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("adder4.bench", "dyck1.crasp"):
        shutil.copy(DATA / name, tmp_path)
    return tmp_path


def test_compile_run_check_and_describe():
    assert "fixed:2.1 (4 bits)" in pausecomp("compile adder4.bench -o 'my model'").out
    assert pausecomp("run 'my model' a=13,b=9,cin=1 1000_1000_0") == (0, "11101\n01000\n", "")
    assert pausecomp("run 'my model' a=13,b=9,cin=1 --named --engine dense").out == "sum=7,cout=1\n"
    assert pausecomp("check adder4.bench --model 'my model'") == (
        0,
        "adder4.bench: ok in fixed:2.1 on all 512 inputs\n",
        "",
    )
    facts = json.loads(pausecomp("info 'my model' --json").out)
    assert facts == json.loads(pausecomp("info adder4.bench --json").out)
    assert facts["position_parameters"] == facts["tokens"] * facts["width"]
    assert len(pausecomp("tokens 'my model'").out.splitlines()) == 1 + facts["tokens"] == 10 + facts["pause_tokens"]


def test_a_damaged_weight_fails_the_check():
    model = api.compile("adder4.bench")
    model.transformer.layers[1].output.weight.data[model.transformer.channels.index("value")] *= -1
    model.save("damaged.safetensors")
    status, out, _ = pausecomp("check adder4.bench --model damaged.safetensors")
    assert (status, "DIFFERENT" in out, "signal" in out) == (1, True, True)
    assert json.loads(pausecomp("check adder4.bench --model damaged.safetensors --json").out)["passed"] is False


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_inputs_as_people_save_them(encoding, folder):
    data = "# two bits\r\n11\r\n\r\n  0 1\t\r\nX[0]=1, x[1]=1".encode(encoding)
    (folder / "my inputs").write_bytes(data)
    assert pausecomp("run and:2 00 --inputs 'my inputs'") == (0, "0\n1\n0\n1\n", "")
    assert pausecomp("run and:2 --inputs -", stdin=data) == (0, "1\n0\n1\n", "")


def test_programs():
    assert pausecomp("run dyck1.crasp '(())' '())' ε ''").out == "1\n0\n1\n1\n"
    assert pausecomp("run dyck1.crasp --positions '()(())'").out == "010001\n"
    assert pausecomp("run --expr '#[\"up\"] > 1' --alphabet 'up down' 'up down up' down").out == "1\n0\n"
    assert pausecomp("compile blocks:1 blocks:2 -o both.safetensors").status == 0
    assert pausecomp("run both.safetensors aa ab").out == "10\n01\n"


def test_generate_reports_unfinished_words():
    status, out, err = pausecomp("generate dyck --prompt '((' -n 3 --max-symbols 1")
    assert (status, len(out.split()), err) == (0, 3, "note: lines 1, 2, 3: cut off before EOS; raise --max-symbols\n")
    assert "dead end" in pausecomp("generate dyck --prompt ')'").err


def test_vectors(folder):
    (folder / "good").write_text("11 1\n\n1 0 0\n")
    (folder / "bad").write_text("11 1\n10 1\n")
    (folder / "words").write_text("ε 1\n( ) 1\n(( 1\n", encoding="utf-8")
    assert pausecomp("check and:2 --vectors good").status == 0
    assert "output y (bad:2)" in pausecomp("check and:2 --vectors bad").out
    assert "(words:3)" in pausecomp("check dyck1.crasp --vectors words").out


def test_convert_and_decompile(folder):
    assert pausecomp("convert --expr 'a ^ b' -o x.aig.gz") == (0, "", "")
    assert pausecomp("run x.aig.gz 01 11").out == "1\n0\n"
    assert pausecomp("decompile majority:3 -o back.bench") == (0, "", "")
    assert pausecomp("run back.bench 011 100").out == "1\n0\n"
    assert api.parse(pausecomp("convert dyck1.crasp --to steps").out).modal_depth == 2
    assert pausecomp("convert dyck1.crasp --length 4 -o four.blif").status == 0
    assert api.evaluate("four.blif", [f"{k:04b}" for k in range(16)]).sum() == 2


def test_notices_go_to_standard_error(folder):
    (folder / "latch.bench").write_text("INPUT(a)\nOUTPUT(y)\nq = DFF(y)\ny = AND(a, q)\n")
    status, out, err = pausecomp("run latch.bench 11")
    assert (status, out, err.count("\n"), "combinational core" in err) == (0, "11\n", 1, True)


def test_control_characters_in_names_do_not_reach_the_terminal(folder):
    builder = api.CircuitBuilder()
    builder.output("y", builder.input("\x1b[2J"))
    api.compile(builder.build()).save("m.safetensors")
    assert "\\x1b[2J" in pausecomp("tokens m.safetensors").out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run and:2 --inputs -", "standard input:3: expected 2 bits"),
        ("run and:2 1x", "input number 1: 'x' in column 2"),
        ("run dyck1.crasp --inputs -", "standard input:1: unknown symbol '1'"),
        ("run and:2", "at least one INPUT"),
        ("run and:2 11 --positions", "for programs"),
        ("run and:2 11 --device nowhere", "device 'nowhere' cannot be used"),
        ("run dyck () --engine traced", "engine"),
        ("run missing.safetensors 1", "cannot be read"),
        ("check and:2 --vectors adder4.bench", "adder4.bench:"),
        ("compile and:2", "Missing option"),
        ("compile and:2 or:2 -o m", "one circuit"),
        ("compile adder4.bench -o adder4.bench", "would be lost"),
        ("compile and:2 -o no/such/folder", "cannot be written"),
        ("compile majority:99 --precision fixed:2.1 -o m", "not exact"),
        ("compile dyck --precision constant --rounding zero -o m", "only floor"),
        ("convert and:2 -o out.pdf", ".bench, .blif"),
        ("convert dyck -o out.bench", "--length N"),
        ("convert and:2 --to steps", "for programs"),
        ("decompile and:2 --precision float32 -o out.bench", "fixed point"),
        ("info parity:100000000", "--limit gates=N"),
        ("info and:100 --limit gates=50", "limit of 50"),
        ("info and:2 --limit rooms=5", "no limit 'rooms'"),
        ("info and:2 --precision fixed:99.9", "from 1 to 62"),
        ("info .", "cannot be read"),
        ("info", "give a SOURCE"),
        ("tokens dyck", "is a program"),
        ("generate and:2", "not a language model"),
        ("frobnicate", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(command, message, folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    status, out, err = pausecomp(command, stdin=b"11\n\n101\n")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_saved_model_takes_no_compile_options():
    pausecomp("compile and:2 -o m.safetensors")
    assert "--precision cannot change" in pausecomp("run m.safetensors 11 --precision float32").err
    assert "is a compiled model" in pausecomp("convert m.safetensors").err


@pytest.mark.parametrize("path", shared("corpus/quirks/*.error"))
def test_corpus_refusals(path):
    status, out, err = pausecomp("check", path.with_suffix(""))
    assert (status, out) == (2, "")
    assert path.read_text().strip().lower() in err.lower().replace(str(path.with_suffix("")).lower(), "")


def test_a_model_is_not_written_over_another_source(folder):
    for name in ("adder4.bench", "dyck1.crasp"):
        assert pausecomp(f"compile -o {name} or:2").status == 2
        assert (folder / name).read_bytes() == (DATA / name).read_bytes()


def test_comments_after_inputs_and_vectors(folder):
    assert pausecomp("run and:2 --inputs -", stdin=b"# two\n11 # both\n10\t#one\n") == (0, "1\n0\n", "")
    assert pausecomp("check and:2 --vectors -", stdin=b"11 1 # both\n").status == 0
    (folder / "hash.aag").write_text("aag 1 1 0 1 0\n2\n3\ni0 rst#\n")
    assert pausecomp("run hash.aag --inputs -", stdin=b"rst#=0 # low\n").out == "1\n"


def test_a_compressed_model_is_named_as_such(folder):
    api.compile("or:2").save("m.safetensors")
    (folder / "m.safetensors.gz").write_bytes(gzip.compress((folder / "m.safetensors").read_bytes()))
    assert "gunzip" in pausecomp("run m.safetensors.gz 00").err


def test_slow_runs_are_announced(monkeypatch):
    monkeypatch.setattr("pausecomp.lowering.circuit.planner.MANY_TOKENS", 5)
    monkeypatch.setattr("pausecomp.basics.progress.LONG", 1e-4)
    assert "has 5 tokens" in pausecomp("compile or:2 -o m").err
    assert pausecomp("run m 00").err == ""
    model = api.load("m")
    model.transformer.layers[0].heads[0].query.data[0, model.transformer.channels.index("value")] = 1
    model.save("m")
    assert "dense attention" in pausecomp("run m 00").err


def test_a_name_from_a_file_cannot_steer_the_terminal(folder):
    (folder / "escape.bench").write_text("INPUT(a\x1b[2J)\nOUTPUT(a\x1b[2J)\n")
    assert "the ports are a\\x1b[2J" in pausecomp("run escape.bench 11").err
    assert pausecomp("run escape.bench 1 --named").out == "a\\x1b[2J=1\n"


def test_the_options_for_reading_reach_an_expr():
    bodies = {"one": ".conn a y", "two": ".latch a y 0"}
    models = "".join(f".model {name}\n.inputs a\n.outputs y\n{body}\n.end\n" for name, body in bodies.items())
    assert pausecomp("run 10 --top two --cycles 2 --expr", models) == (0, "01\n", "")
    mux = "INPUT(s)\nINPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = MUX(s, a, b)"
    assert [pausecomp(f"run 110 --mux {pick} --expr", mux).out for pick in ("first", "last")] == ["1\n", "0\n"]


@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in ("families", "prompt")])
def test_a_command_that_takes_a_source_takes_every_option(name):
    options = Reading if name == "convert" else Options
    meaningless = {"allow_inexact", "max_length"} if name == "frontier" else set()
    taken = {parameter.name for parameter in group.get_command(None, name).params}
    assert taken >= {"expr", "limit", *(field.name for field in fields(options))} - meaningless


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check or:2 --vectors a.txt --vectors b.txt", "pausecomp check: --vectors is given more than once"),
        ("info or:2 --budget layers=1 --budget=pauses=9", "--budget is given more than once"),
        ("convert or:2 -o a.bench --output b.bench", "--output is given more than once"),
        ("convert adder4.bench --parameter W=8 --parameter W=4", "sets W to both 8 and 4"),
    ],
)
def test_a_second_value_does_not_replace_the_first(command, message):
    result = pausecomp(command)
    assert result.status == 2 and message in result.err
