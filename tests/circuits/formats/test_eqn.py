import random

import pytest

from tests.circuits.formats.tools import read, refusal, table, tabulate

PORTS = "INORDER = a b\n c;\nOUTORDER = y; # and; a comment\n"


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice("aabbcc01")
    x, y = (random_expression(rng, rng.randrange(depth)) for _ in range(2))
    return rng.choice([f"{x} * {y}", f"{x}+\n{y}", f"{x} ^ {y}", f"!{x}", f"!({x})", f"({x})*{y}"])


def test_random_expressions_agree_with_python():
    rng = random.Random(0)
    for text in (random_expression(rng, 6) for _ in range(200)):
        python = text.translate(str.maketrans("!*+\n", "~&| "))  # whose operators bind in the same order
        wanted = tabulate(eval(f"lambda a, b, c: [({python}) & 1]"), 3)
        assert table(read(f"{PORTS}y = t;\nt = {text};", "")) == wanted, text


def test_nothing_recurses():
    assert table(read(f"INORDER = a; OUTORDER = y; y = {'!(' * 3001}a{')' * 3001};", "")) == [[1], [0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y = a * b", "the last statement is truncated"),
        ("y = a b;", "'b' is out of place"),
        ("y = (a + b;", "ends too early"),
        ("y = a + b);", "')' is out of place"),
        ("y = a\nz = b;", "a semicolon after each"),
        ("y = a&b + c;", "'a&b' is used but nothing drives it"),
        ("y = a; y = b;", "'y' has two drivers"),
        ("INORDER = 1;", "the port '1' would be read as an expression"),
    ],
)
def test_refusals(text, message):
    said = refusal(PORTS + text, ".eqn")
    assert said.startswith("f.eqn:4: ")
    assert message in said
