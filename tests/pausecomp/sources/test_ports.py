import numpy as np
import pytest
import torch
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
        ("a=-5,cin=0,B=0", "a has 3 bits and cannot hold -5"),
        ("a=101,cin=0,B=0", "for binary, write 0b101"),
        ("a=1," + "b" * 1_000_000, "cannot read"),
        (np.array([0, 1, 2, 0, 0, 0], np.uint8), "other than 0 and 1"),
        (np.array([0, 1, -1, 0, 0, 0], np.int8), "other than 0 and 1"),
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
    ids=lambda value: str(value)[:20],
)
def test_bad_inputs(given, message):
    with pytest.raises(InputError, match=message):
        PORTS.read(given)


def test_repeated_names_and_gaps_in_a_bus_are_named_as_the_cause():
    with pytest.raises(InputError, match="several ports are called a"):
        Ports(["a", "a"]).read("a=1")
    with pytest.raises(InputError, match="at the places 0, 2,"):
        Ports(["a[1]", "a[3]"]).read("a=2")


@given(st.sampled_from([1, 2, 8, 63, 64, 65, 200]), st.data())
def test_values_come_back_and_negative_ones_are_twos_complement(width, data):
    ports = Ports(["c", *(f"a[{place}]" for place in reversed(range(width)))])
    numbers = data.draw(st.lists(st.integers(-(2 ** (width - 1)), 2**width - 1), min_size=1, max_size=4))
    bits = ports.read([f"c=1,a={a}" if a % 2 else {"a": a, "c": True} for a in numbers])
    assert bit_strings(bits) == [f"1{a % 2**width:0{width}b}" for a in numbers]
    assert ports.values(bits) == [{"c": 1, "a": a % 2**width} for a in numbers]


def test_a_bus_with_gaps_keeps_its_places():
    ports = Ports(["a[3]", "a[1]", "b"])
    assert bit_strings(ports.read(["a=4,b=0", "011", "b=1,a=-3"])) == ["100", "011", "111"]
    assert ports.values(ports.read("110")) == [{"a": 5, "b": 0}]


def test_a_dictionary_does_not_merge_ports_of_one_name():
    with pytest.raises(InputError, match="several ports are called y"):
        Ports(["y", "y"]).values(np.array([[True, False]]))


@pytest.mark.parametrize("text", ["0011", "010", "-011", "+0010"])
def test_digits_that_could_be_binary_or_decimal_are_refused(text):
    ports = Ports([f"a[{place}]" for place in range(8)])
    assert ports.values(ports.read(["a=0001", "a=0012", "a=000", "a=11"])) == [{"a": a} for a in (1, 12, 0, 11)]
    for rows in (["a=1", f"a={text}"], [{"a": 1}, {"a": text}], ["a=1", f"a={text}"] + ["a=2"] * 100):
        with pytest.raises(InputError, match=r"number 2: a=.* could be binary or decimal; write 0b0\d+ for binary"):
            ports.read(rows)


@given(
    st.sampled_from([1, 2, 31, 63, 64, 65, 5000]), st.sampled_from([str, hex, bin]), st.randoms(use_true_random=True)
)
def test_many_rows_are_read_and_written_like_single_ones(width, spell, rng):
    ports = Ports(["c%s", *(f"a[{place}]" for place in reversed(range(width)))])
    rows = [(rng.getrandbits(1), rng.randrange(-(2 ** (width - 1)), 2**width)) for _ in range(70)]
    bits = ports.read([f"a={spell(a)},c%s={c}" for c, a in rows])
    assert bit_strings(bits) == [f"{c}{a % 2**width:0{width}b}" for c, a in rows]
    assert list(ports.named_rows(bits[:5])) == [ports.named(row) for row in bits[:5]]


@pytest.mark.parametrize(
    "rows", [["000\n000", "", "000000"], ["00000", "0000000"], ["000000", "00000é"], ["000000", ""]]
)
def test_rows_of_other_lengths_do_not_add_up(rows):
    with pytest.raises(InputError, match="input number"):
        PORTS.read(rows)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8])
def test_an_array_of_bytes_is_not_copied(dtype):
    array = np.eye(6, dtype=dtype)
    assert np.shares_memory(PORTS.read(array), array)
    assert PORTS.read(array).tolist() == np.eye(6, dtype=bool).tolist()


def test_tensors_of_any_float_type_and_rows_with_gradients_are_read():
    rows = torch.tensor([[1.0, 0, 0, 1, 1, 0], [0, 1, 0, 0, 0, 1]], requires_grad=True)
    for given_as in (rows, rows.bfloat16(), list(rows)):
        assert bit_strings(PORTS.read(given_as)) == ["100110", "010001"]


def test_masked_entries_are_refused_and_not_read_as_what_lies_under_the_mask():
    rows = np.ma.masked_equal([[1, 0, 0, 1, 1, 0]], 1)
    for given_as in (rows, list(rows)):
        with pytest.raises(InputError, match="masked"):
            PORTS.read(given_as)
