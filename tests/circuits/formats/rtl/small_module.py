"""A module with two inputs of two bits, and a check of its output on all of them."""

from tests.circuits.formats.tools import table


def module(body):
    """Its body is on line 2. What comes before an @@ goes in front of the module."""
    before, _, body = body.rpartition("@@")
    return f"{before} module m(input [1:0] a, b, output logic [7:0] y);\n{body}\nendmodule"


def assert_computes(circuit, function):
    found = [int("".join(map(str, row)), 2) for row in table(circuit)]
    assert found == [function(a, b) % 256 for a in range(4) for b in range(4)]
