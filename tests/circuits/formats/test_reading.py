"""What holds for every format: recognition, encodings, limits, and no crash on damaged files."""

import codecs
import random
import re
import tracemalloc

import pytest

from circuits import evaluate
from circuits.formats import parse, parse_expression, recognise
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import size_limits
from tests.circuits.formats.tools import read, refusal, table
from tests.support.circuits import by_definition
from tests.support.paths import DATA

pytestmark = pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")

KINDS = {".bench": "bench", ".blif": "blif", ".aag": "aiger", ".aig": "aiger", ".pla": "pla", ".v": "verilog"}
KINDS |= {".bristol": "bristol", ".eqn": "eqn"}
EXAMPLES = sorted(path for path in DATA.iterdir() if path.suffix in KINDS)
TEXTS = [path for path in EXAMPLES if path.suffix != ".aig"]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_content_goes_before_the_extension(path):
    for extension in ["", ".txt", ".crasp", *KINDS]:
        assert recognise(path.read_bytes(), f"f{extension}") == KINDS[path.suffix]


def test_the_extension_decides_the_rest():
    assert [recognise(b"?", name) for name in ("a.BLIF", "a.v.gz", "a.txt")] == ["blif", "verilog", None]
    assert recognise(b"y = NOT(a)\nINPUT(a)\n", "f") == "bench"
    assert recognise(b"y = a and b\noutput y\n", "f") is None
    assert "no circuit file" in refusal("hello", ".txt")


SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16, big end first": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "padding": lambda text: ("\n" + text.replace("\n", " \n\n ")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "DOS end of file": lambda text: text.encode() + b"\x1a",
}


@pytest.mark.parametrize("path", TEXTS, ids=lambda path: path.name)
def test_a_file_reads_the_same_however_it_was_saved(path):
    text = path.read_text(encoding="utf-8")
    clean = read(text, "")
    for way, save in SAVED.items():
        circuit = read(save(text), "")
        assert (circuit.names, circuit.output_names) == (clean.names, clean.output_names), way
        assert table(circuit) == table(clean), way


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_names_beyond_ascii(encoding):
    assert read("INPUT(größe)\nOUTPUT(größe)".encode(encoding), "").input_names == ("größe",)


@pytest.mark.parametrize("extension", [".bench", ".blif", ".aag", ".pla", ".v"])
def test_files_that_are_empty_or_not_text(extension):
    assert "truncated" in refusal(b"", extension)
    assert "2: a zero byte" in refusal(b"text\n\x00", extension)
    assert "damaged" in refusal(codecs.BOM_UTF16_LE + b"a\x00b", extension)


def verilog(body):
    return f"module m(input a, output y); {body} endmodule"


DOUBLING_MODULES = "".join(
    f"module m{k}(input a, output y); m{k + 1} u(a, t), v(t, y); endmodule\n" for k in range(60)
) + verilog("not (y, a);").replace(" m(", " m60(")
DOUBLING_MODELS = "".join(
    f".model m{k}\n.inputs a\n.outputs y\n"
    + (f".subckt m{k + 1} a=a y=t\n.subckt m{k + 1} a=t y=y\n" if k < 60 else ".names a y\n0 1\n")
    for k in range(61)
)
BOMBS = {
    "AIGER text header": f"aag {10**12} 0 0 1 {10**12}\n2\n",
    "AIGER binary header": f"aig {10**12} {10**12} 0 1 0\n2\n",
    "replication": verilog("assign y = &{1000000000{a}};"),
    "nested replication": verilog("assign y = &{1000{{1000{{1000{a}}}}}};"),
    "wide constant": verilog("assign y = &1000000000'b1;"),
    "wide bus": verilog("wire [999999999:0] w;"),
    "doubling modules": DOUBLING_MODULES,
    "doubling models": DOUBLING_MODELS,
    "Bristol header": f"1 {10**12}\n1 {10**12}\n1 1\n",
    "PLA inputs": f".i {10**12}\n.o 1\n",
    "PLA outputs times inputs": f".i 5000\n.o 5000\n{'1' * 10000}\n",
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_of_a_huge_circuit_is_refused_before_it_is_built(name):
    tracemalloc.start()
    try:
        message = refusal(BOMBS[name], "")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert "over the limit of 20,000,000; raise it with --limit gates=N" in message
    assert peak < 10**7


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_limit_can_be_changed(path):
    with pytest.raises(InputError, match="limit of 4;"), size_limits(gates=4):
        parse(path.read_bytes(), path.name)


PIECES = re.compile(rb"\w+|\s+|.", re.DOTALL)
ODD_PIECES = [
    *(bytes([byte]) for byte in b"\x00\x0c\x1c\x80\x85\xa0\xff\n\\#'\"`(){}[]:;,.=*-~?|01xzc"),
    *"² ٣ \u2028 İ 4'sb1 'h 1e9 -1 00 /* (* LUT DFF .latch .exdc .ilb assign input supply1".encode().split(b" "),
    *(b"9" * digits for digits in (3, 10, 19, 20, 99, 5000)),
]


def damaged(data, rng):
    """A few words or symbols dropped, repeated, replaced or cut off."""
    pieces = PIECES.findall(re.sub(rb"(?m)^(#|//).*\n", b"", data))
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, other = rng.randrange(len(pieces) + 1), rng.randrange(len(pieces) + 1)
        new = rng.choice([[], [rng.choice(ODD_PIECES)], pieces[other : other + 1], pieces[other : other + 9]])
        pieces[at : at + rng.choice([0, 1, 1, 1, 5, len(pieces)])] = new
    return b"".join(pieces)


def assert_reads_or_refuses(reader, place):
    try:
        circuit = reader()
    except InputError as error:
        assert re.fullmatch(rf"{re.escape(place)}(:[1-9][0-9]*)?: .+; .+", str(error))
        assert str(error).isprintable()
        return
    row = [place % 2 for place in range(circuit.num_inputs)]
    assert evaluate(circuit, [row])[0].tolist() == by_definition(circuit, row)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_a_damaged_file_gives_a_sound_circuit_or_one_message(path):
    rng, data = random.Random(0), path.read_bytes()
    for _ in range(200):
        with size_limits(gates=10_000):
            assert_reads_or_refuses(lambda: parse(damaged(data, rng), path.name), path.name)


def test_a_damaged_expression_gives_a_sound_circuit_or_one_message():
    rng, data = random.Random(0), b"(a ^~ b[2]) & |{2{c, x[1:0]}} ? !a : {a, \\b+ } == 2'b10"
    for _ in range(1000):
        with size_limits(gates=10_000):
            assert_reads_or_refuses(lambda: parse_expression(damaged(data, rng).decode(errors="replace")), "--expr")
