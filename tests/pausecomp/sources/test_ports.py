import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pausecomp.basics.errors import InputError
from pausecomp.sources.ports import Ports, bit_strings

PORTS = Ports(["a[2]", "a[1]", "a[0]", "cin", "B[1]", "B[2]"])


@given(st.integers(0, 7), st.integers(0, 1), st.integers(0, 3))
def test_named_values_follow_the_indices_not_the_order(a, cin, b):
    bits = PORTS.read(f"b={b:#b}, cin={cin} a=0x{a}")
    assert bit_strings(bits) == [f"{a:03b}{cin}{f'{b:02b}'[::-1]}"]
    assert PORTS.named(bits[0]) == f"a={a},cin={cin},B={b}"


def test_single_bits_of_a_bus_and_leading_zeros():
    assert bit_strings(PORTS.read("a[0]=1,a[1]=0,a[2]=0,cin=0,B=02")) == ["001001"]


def test_letter_case_counts_where_it_tells_ports_apart():
    assert bit_strings(Ports(["x", "X"]).read("X=1,x=0")) == ["01"]


def test_a_value_wider_than_python_prints_in_decimal():
    wide = Ports([f"w[{bit}]" for bit in range(20_000)])
    assert wide.read(wide.named(np.ones(20_000, dtype=bool))).all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("00000", "expected 6 bits but found 5"),
        ("00x000", "'x' in column 3"),
        ("a=8,cin=0,B=0", "a has 3 bits"),
        ("a=-1,cin=0,B=0", "a has 3 bits"),
        ("a=1,cin=0", "no value for B"),
        ("a=1,a[0]=1", "given twice"),
        ("z=1", "no port 'z'"),
        ("a=one", "no value for a"),
        ("a=1,cin=", "cannot read"),
        ([0, 1], "shape"),
        ([[0, 1, 2, 0, 0, 0]], "other than 0 and 1"),
        ([[0], [0, 1]], "differ in length"),
        (5, "not an input"),
    ],
)
def test_bad_inputs(given, message):
    with pytest.raises(InputError, match=message):
        PORTS.read(given)


def test_repeated_names_and_gaps_in_a_bus_are_named_as_the_cause():
    with pytest.raises(InputError, match="several ports are called a"):
        Ports(["a", "a"]).read("a=1")
    with pytest.raises(InputError, match="at the places 0, 2,"):
        Ports(["a[1]", "a[3]"]).read("a=2")
