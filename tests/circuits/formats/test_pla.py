import pytest

from pausecomp.basics.errors import Notice
from tests.circuits.formats.tools import read, refusal, table, tabulate

HEAD = ".i 3\n.o 2\n"


@pytest.mark.parametrize(
    "cubes",
    [
        "11- 10\n0-1 11\n.e\nanything at all",
        "11-10 0-111",
        "1 1 -|1 0 # first\n0-\n\n1\t1\n1\n.end",
        "112 4~\n021 14",
        ".p 4\n11- 1-\n0-1 11\n111 00\n--- 23",
        *(f".type {kind}\n.phase 11\n11- 10\n0-1 11\n000 00" for kind in ("f", "fd", "fr", "FDR")),
    ],
)
def test_an_output_is_the_or_of_its_on_cubes(cubes):
    assert table(read(HEAD + cubes, ".pla")) == tabulate(lambda a, b, c: [b if a else c, c and not a], 3)


def test_constant_outputs():
    assert table(read(HEAD + "--- 10", ".pla")) == [[1, 0]] * 8
    assert table(read(HEAD, ".pla")) == [[0, 0]] * 8


@pytest.mark.parametrize("labels", [".ilb a b<0> c\n.ob y a", ".ilb a\n\n b<0>\nc\n.ob y \\\na"])
def test_labels_may_wrap_and_an_output_may_share_an_inputs_name(labels):
    circuit = read(f"{HEAD}{labels}\n0-- 01", ".pla")
    assert (circuit.input_names, circuit.output_names) == (("a", "b<0>", "c"), ("y", "a"))
    assert table(circuit) == tabulate(lambda a, b, c: [0, not a], 3)


def test_ports_without_labels_are_numbered():
    with pytest.warns(Notice, match=r"f.pla:3: \.ob has 1 names, but \.o is 2"):
        circuit = read(f"{HEAD}.ob y\n1-- 01", ".pla")
    assert (circuit.input_names, circuit.output_names) == (("i0", "i1", "i2"), ("y", "o1"))
    assert table(circuit) == tabulate(lambda a, b, c: [0, a], 3)


def test_a_bare_title_is_skipped():
    assert table(read("an inverter\n.i 1\n.o 1\n0 1", ".pla")) == [[1], [0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *((f"{HEAD}.type {kind}", f"f.pla:3: '.type {kind}' is not supported") for kind in ("r", "dr", "esop")),
        *((f"{HEAD}{word} 1", f"'{word}'") for word in (".mv", ".kiss", ".symbolic", ".symbolic-output", ".pair")),
        (HEAD + ".phase 10", "'.phase 10' inverts outputs"),
        (HEAD + "111 10\n1x1 10", "f.pla:4: the symbol 'x'"),
        (HEAD + "1~1 10", "an input is 0, 1, - or 2"),
        (HEAD + "111\n15", "f.pla:4: the symbol '5' is out of place; an output"),
        (HEAD + "111 10\n111 1\n.e", "f.pla:4: the last cube is truncated"),
        (HEAD + ".ilb a b c d", "f.pla:3: .ilb has 4 names, but .i is 3"),
        (HEAD + ".i 4", "given twice"),
        ("111 10\n" + HEAD, "f.pla:1: '111 10' comes before .i and .o"),
        (".i 3\n", "truncated"),
        (".i three", "'three'"),
        (".i 3\n.o 0", "no outputs"),
        (".i 2\n.o 1\n.p 3\n01 1\n10 1\n", "f.pla:3: .p is '3', but the file has 2 cubes and no .e"),
        (".i 2\n.o 1\n.p 3\n01\n1\n10\n1", "so it is truncated"),
        (".i 2\n.o 1\n.p 03\n", "so it is truncated"),
    ],
)
def test_refusals(text, message):
    assert message in refusal(text, ".pla")


@pytest.mark.parametrize(
    ("line", "message"), [(".p 3", "f.pla:3: .p is '3', but the file has 2 cubes"), ("#.phase 0", "has inverted")]
)
def test_a_doubtful_table_keeps_its_result_and_gets_a_notice(line, message):
    with pytest.warns(Notice, match=message):
        assert table(read(f".i 2\n.o 1\n{line}\n01 1\n10 1\n.e", ".pla")) == [[0], [1], [1], [0]]


@pytest.mark.filterwarnings("error")
def test_a_true_count_and_an_unchanged_phase_get_none():
    assert table(read(".i 1\n.o 1\n#.phase 1\n.p 1\n0\n1\n", ".pla")) == [[1], [0]]
