"""Each circuit in data/ against what its comment says."""

import pytest

from circuits import evaluate
from circuits.formats import parse, recognise
from tests.circuits.buses import bus_values
from tests.support.circuits import all_inputs
from tests.support.paths import DATA

SEGMENTS = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg", *[""] * 6]
DEFINITIONS = {
    "adder4.bench": lambda a, b, cin: {"sum": (a + b + cin) % 16, "cout": (a + b + cin) // 16},
    "compare3.bench": lambda a, b: {"less": a < b, "equal": a == b, "greater": a > b},
    "counter3.bench": lambda enable, count: {"next": (count + enable) % 8, "wrap": (count + enable) // 8},
    "majority5.bench": lambda x: {"y": x.bit_count() >= 3},
    "multiplier2.blif": lambda a, b: {"p": a * b},
    "mux4.blif": lambda x, s: {"y": x >> s & 1},
    "xor.aag": lambda a, b: {"y": a ^ b},
    "full_adder.aig": lambda a, b, cin: {"sum": (a + b + cin) % 2, "cout": (a + b + cin) // 2},
    "prime4.pla": lambda x: {"prime": sum(x % divisor == 0 for divisor in range(1, x + 1)) == 2},
    "seven_segment.pla": lambda digit: {segment: segment in SEGMENTS[digit] for segment in "abcdefg"},
    "gray4.v": lambda x: {"code": x ^ x >> 1},
    "nand_xor.v": lambda a, b: {"y": a ^ b},
    "adder2.bristol": lambda in0, in1: {"out0": in0 + in1},
    "agree3.eqn": lambda a, b, c: {"same": a == b == c, "single": a + b + c == 1},
    "serial_adder.v": lambda clk, a, b, carry: {"sum": (a + b + carry) % 2, "carry_next": (a + b + carry) // 2},
    "serial_parity.v": lambda clk, x, was_odd: {"odd": was_odd ^ x, "was_odd_next": was_odd ^ x},
    "rotate4.v": lambda x, places: {"y": (x << places | x >> 4 - places) % 16},
}


@pytest.mark.filterwarnings("ignore:.*latch:pausecomp.basics.errors.Notice")
@pytest.mark.parametrize("name", DEFINITIONS)
def test_an_example_matches_its_definition(name):
    circuit = parse((DATA / name).read_bytes(), name)
    inputs = all_inputs(circuit.num_inputs)
    wanted = [DEFINITIONS[name](**buses) for buses in bus_values(circuit.input_names, inputs)]
    assert list(bus_values(circuit.output_names, evaluate(circuit, inputs))) == wanted


def test_every_circuit_has_a_definition_and_no_program_looks_like_one():
    files = [path for path in DATA.iterdir() if path.is_file()]
    assert {path.name for path in files if recognise(path.read_bytes(), "unnamed")} == DEFINITIONS.keys()
