import random

import pytest

from circuits import evaluate
from tests.circuits.formats.tools import read, refusal


@pytest.mark.parametrize("inputs", [1, 2, 3, 7])
def test_the_last_row_comes_first_and_the_first_input_is_the_lowest_bit(inputs):
    rng, rows = random.Random(inputs), range(2**inputs)
    tables = [0, 2 ** len(rows) - 1, *(rng.getrandbits(len(rows)) for _ in range(5))]
    circuit = read("\r\n".join(f"{table:0{len(rows)}b}" for table in tables), ".truth")
    found = evaluate(circuit, [[row >> place & 1 for place in range(inputs)] for row in rows])
    assert found.tolist() == [[table >> row & 1 for table in tables] for row in rows]


def test_equal_halves_are_shared():
    parity = "".join(str(row.bit_count() % 2) for row in range(2**12))
    assert read(parity, ".truth").num_gates < 2 * 12


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "empty"), ("011", "1: this table has 3 bits"), ("0110\n01", "2: this table has 2 bits"), ("0xe8", "'x'")],
)
def test_refusals(text, message):
    assert message in refusal(text, ".truth")
