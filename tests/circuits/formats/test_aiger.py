import pytest

from circuits import evaluate
from pausecomp.basics.errors import Notice
from tests.circuits.formats.tools import read, refusal, table, tabulate

XOR_TEXT = b"aag 5 2 0 1 3\n2\n4\n11\n6 5 2\n8 4 3\n10 9 7\n"
XOR_BINARY = b"aig 5 2 0 1 3\n11\n\x01\x03\x04\x01\x01\x02"


@pytest.mark.parametrize("extension", [".aag", ".aig", ""])
@pytest.mark.parametrize("data", [XOR_TEXT, XOR_BINARY])
@pytest.mark.parametrize("tail", [b"", b"c\n", b"c\ni0 not a symbol\n\x00\xff\xfe", b"cn\x00\x00\x00\x04"])
def test_the_header_decides_and_the_comment_is_free(data, extension, tail):
    circuit = read(data + tail, extension)
    assert table(circuit) == [[0], [1], [1], [0]]
    assert (circuit.input_names, circuit.output_names) == (("i0", "i1"), ("o0",))


@pytest.mark.parametrize("largest", [9, 10**17])
def test_text_may_have_gaps_and_any_order(largest):
    top = 2 * largest
    circuit = read(f"aag {largest} 2 0 1 2 0 0 0 0\n8\n2\n{top + 1}\n{top} 12 1\n12 8 3\n", ".aag")
    assert table(circuit) == tabulate(lambda a, b: [not (a and not b)], 2)


def test_outputs_may_be_constants_inputs_and_repeats():
    assert table(read("aag 1 1 0 5 0\n2\n0\n1\n2\n3\n3", ".aag")) == tabulate(lambda a: [0, 1, a, not a, not a], 1)


@pytest.mark.parametrize("data", [XOR_TEXT, XOR_BINARY])
def test_symbols_may_be_partial_unordered_and_hold_spaces(data):
    circuit = read(data + b"o0 a xor b\ni1 carry in\nc\no0 no", "")
    assert (circuit.input_names, circuit.output_names) == (("i0", "carry in"), ("a xor b",))


@pytest.mark.parametrize(
    "data", [b"aag 3 1 1 1 1\n2\n4 7%s\n5\n6 4 2\nl0 q\n", b"aig 3 1 1 1 1\n7%s\n5\n\x02\x02l0 q\n"]
)
@pytest.mark.parametrize("reset", [b"", b" 0", b" 1", b" 4"])
def test_latches_give_the_combinational_core(data, reset):
    with pytest.warns(Notice, match="1 latch,"):
        circuit = read(data % reset, "")
    assert (circuit.input_names, circuit.output_names) == (("i0", "q"), ("o0", "q_next"))
    assert table(circuit) == tabulate(lambda a, q: [not q, not a & q], 2)


def test_bad_state_properties_follow_the_outputs():
    circuit = read("aag 1 1 0 1 0 1\n2\n2\n3\nb0 alarm\n", ".aag")
    assert (circuit.output_names, table(circuit)) == (("o0", "alarm"), [[0, 1], [1, 0]])


@pytest.mark.parametrize(
    ("gate", "operands"),
    [
        (b"\x0a\x0d", (192, 179)),
        (b"\x0d\x0a", (189, 179)),
        (b"\x20\x1a", (170, 144)),
        (b"\x09\x00", (193, 193)),
        (b"\x02\x80\x01", (200, 72)),
    ],
)
def test_gate_data_is_bytes_not_text(gate, operands):
    data = b"aig 101 100 0 1 1\n202\n" + gate
    rows = [[(row >> place % 7) & 1 for place in range(100)] for row in range(128)]
    wanted = [[all(row[literal // 2 - 1] ^ literal & 1 for literal in operands)] for row in rows]
    assert evaluate(read(data, ""), rows).tolist() == wanted


@pytest.mark.parametrize("length", range(len(XOR_BINARY)))
def test_every_prefix_of_a_binary_file_is_called_truncated(length):
    assert "truncated" in refusal(XOR_BINARY[:length], ".aig")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("aag 3 1 0 1 1\n2\n6\n6 2 5\n", "f.aag:4: the literal 5 is used but nothing drives it"),
        ("aag 2 1 0 1 0\n2\n4\n", "f.aag:3: the literal 4 is used"),
        ("aag 3 1 0 1 2\n2\n4\n4 6 2\n6 5 2\n", "the literal 4 depends on itself"),
        ("aag 2 1 0 1 2\n2\n4\n4 2 2\n4 3 3\n", "f.aag:5: the literal 4 has two drivers"),
        ("aag 1 1 0 1 0\n3\n2\n", "f.aag:2: the literal 3 cannot be defined"),
        ("aag 1 1 0 1 1\n2\n2\n0 2 2\n", "the literal 0 cannot be defined"),
        ("aag 1 1 0 1 0\n2\n4\n", "the literal 4 is beyond the header's M"),
        ("aag 2 1 1 1 0\n2\n4 2 2\n4\n", "the literal 2 is no reset value"),
        ("aag 2 1 0 1 1\n2\n4\n", "truncated after 0 of 1 AND lines"),
        ("aag 2 1 0 1 1\n2\n4\n4 2", "'4 2' is no AND line, so the file may be truncated"),
        ("aag 1 1 0 1 0\n2\n-2\n", "'-2' is no output line"),
        ("aag 1 1 0 1 0\n2\n2\n3\n", "f.aag:4: '3' names no port"),
        ("aag 1 1 0 1 0\n2\n2\ni1 b\n", "'i1 b' names no port"),
        ("aag 1 1 0 1\n", "header is wrong"),
        ("aag 1 1 0 x 0\n", "is 'x'"),
        ("aag 1 1 0 1 0 0 1\n", "constraint properties (C = 1)"),
        ("aag 1 1 0 1 0 0 0 2\n", "justice properties (J = 2)"),
        ("aag 1 1 0 1 0 0 0 0 3\n", "fairness properties (F = 3)"),
        ("aag 1 1 0 0 0\n2\n", "no outputs"),
        ("aig 5 1 0 1 0\n2\n", "M is 5, but I + L + A is 1"),
        (b"aig 2 1 0 1 1\n4\n\x02\x03", "the literal 4 has an operand below 0"),
        (b"aig 2 1 0 1 1\n4\n\x00\x02", "the literal 4 depends on itself"),
        (b"aig 2 1 0 1 1\n4\n" + b"\x80" * 12 + b"\x01\x01", "damaged"),
    ],
)
def test_refusals(data, message):
    assert message in refusal(data, ".aag")
