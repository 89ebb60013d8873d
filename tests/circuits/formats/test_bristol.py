import random

import pytest

import pausecomp
from tests.circuits.formats.tools import read, refusal, table, tabulate
from tests.support.cli import pausecomp as cli


def test_gates():
    gates = ["2 1 0 1 3 XOR", "2 1 0 2 4 AND", "1 1 1 5 INV", "1 1 2 6 EQW", "1 1 0 7 EQ", "1 1 1 8 EQ"]
    circuit = read("\n".join(["7 11", "1 3", "1 8", "", *gates, "4 2 0 1 2 5 9 10 MAND"]), ".txt")
    assert table(circuit) == tabulate(lambda a, b, c: [a ^ b, a & c, not b, c, 0, 1, a & c, 0], 3)


def adder(width, header):
    """The sum of the first two values, modulo 2^width. Wire `zero` starts the carries."""
    zero = carry = 2 * width
    gates, sums = [f"1 1 0 {zero} EQ"], zero + 1 + 4 * width
    for bit in range(width):
        a, b, (p, g, t, following) = bit, width + bit, range(zero + 1 + 4 * bit, zero + 5 + 4 * bit)
        gates += [f"2 1 {a} {b} {p} XOR", f"2 1 {a} {b} {g} AND", f"2 1 {p} {carry} {t} AND"]
        gates += [f"2 1 {g} {t} {following} XOR", f"2 1 {p} {carry} {sums + bit} XOR"]
        carry = following
    return "\n".join([f"{len(gates)} {sums + width}", header, "", *gates, "", ""])


@pytest.mark.filterwarnings("ignore:the older Bristol header")
@pytest.mark.parametrize("header", ["2 70 70 \n1 70 ", "70 70   70"])
def test_the_lowest_wire_of_a_value_is_its_least_significant_bit(header):
    circuit, rng = read(adder(70, header), ".txt"), random.Random(0)
    assert circuit.input_names[69:71] == ("in0[69]", "in1[0]")
    pairs = [{"in0": rng.getrandbits(70), "in1": rng.getrandbits(70)} for _ in range(20)]
    wanted = [{"out0": (pair["in0"] + pair["in1"]) % 2**70} for pair in pairs]
    assert pausecomp.compile(circuit).run(pairs, named=True) == wanted


@pytest.mark.parametrize("header", ["2 2 2\n1 2", "2 2 2"])
def test_named_values_on_the_older_header_get_a_notice(header, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "add.txt").write_text(adder(2, header))
    (tmp_path / "rows.csv").write_text("in0,in1,out0\n1,2,3")
    assert cli("compile add.txt -o add.model").err == cli("run add.model 1001").err == cli("check add.txt").err == ""
    for command in ("run {} in0=1,in1=2", "run {} 1001 --named", "check {} --vectors rows.csv"):
        for source in ("add.txt", "add.model"):
            result = cli(command.format(source))
            assert (result.status, result.err.count("fixes no bit order")) == (0, "\n" not in header)


def test_an_output_may_be_an_input():
    circuit = read("1 3\n2 1 1\n2 1 1\n2 1 0 1 2 AND", ".txt")
    assert (circuit.input_names, circuit.output_names) == (("in0[0]", "in1[0]"), ("out0[0]", "out1[0]"))
    assert table(circuit) == tabulate(lambda a, b: [b, a & b], 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 3\n1 2", "the header is wrong or truncated"),
        ("1 3\n2 2\n1 1\n2 1 0 1 2 AND", "2: this line has 1 widths for 2 values"),
        ("1 3\n1 4\n1 1\n2 1 0 1 2 AND", "2: the ports take more than the 3 wires"),
        ("2 4\n1 2\n1 1\n2 1 0 1 2 AND", "4: the file has 1 gates and its header 2"),
        ("1 3\n1 2\n1 1\n2 1 0 1 2 OR", "4: 'OR' is no gate"),
        ("1 3\n1 2\n1 1\n2 1 0 1 3 AND", "4: the wire 3 is beyond"),
        ("1 3\n1 2\n1 1\n2 1 0 2 AND", "4: cannot read"),
        ("1 3\n1 2\n1 1\n1 1 2 2 EQ", "4: cannot read"),
        ("1 4\n1 2\n1 1\n2 1 0 2 3 AND", "4: the signal 'w2' is used but nothing drives it"),
        ("2 3\n1 2\n1 1\n1 1 0 2 INV\n1 1 1 2 INV", "5: the signal 'out0[0]' has two drivers"),
    ],
)
def test_refusals(text, message):
    assert message in refusal(text, ".bristol")
