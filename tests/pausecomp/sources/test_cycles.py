"""The oracle steps a random machine's own description, cycle by cycle. No circuit is built for it."""

import random

import pytest

import pausecomp
from pausecomp.basics.errors import InputError, LimitError, Notice
from tests.support import cli
from tests.support.circuits import all_inputs
from tests.support.paths import DATA

pytestmark = pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")

INPUTS, STATES, GATES = ["a", "b"], ["p", "q", "r"], [f"g{number}" for number in range(8)]


class Machine:
    """A gate is the AND of two signals, each with the value that it must have. A latch may take any signal."""

    def __init__(self, seed):
        rng, self.signals = random.Random(seed), INPUTS + STATES + GATES
        self.gates = {
            gate: [(name, rng.randrange(2)) for name in rng.sample(self.signals[: self.signals.index(gate)], 2)]
            for gate in GATES
        }
        self.following = {state: rng.choice(self.signals) for state in STATES}
        self.initial = {state: rng.randrange(2) for state in STATES}
        self.outputs = [rng.choice(STATES), *rng.sample(GATES, 3)]

    def step_through(self, bits):
        state, shown, bits = self.initial, [], iter(bits)
        for a, b in zip(bits, bits, strict=True):
            values = {"a": a, "b": b, **state}
            for gate, fanins in self.gates.items():
                values[gate] = all(values[name] == wanted for name, wanted in fanins)
            shown += [bool(values[name]) for name in self.outputs]
            state = {name: values[signal] for name, signal in self.following.items()}
        return shown

    def blif(self):
        lines = [".model m", ".inputs a clk b", f".outputs {' '.join(self.outputs)}"]
        lines += [f".latch {self.following[state]} {state} re clk {self.initial[state]}" for state in STATES]
        return "\n".join(lines + [f".names {x} {y} {gate}\n{u}{v} 1" for gate, ((x, u), (y, v)) in self.gates.items()])

    def aiger(self):
        literal = {name: 2 * number for number, name in enumerate(self.signals, 1)}
        lines = ["aag 13 2 3 4 8", "2", "4"]
        lines += [f"{literal[state]} {literal[self.following[state]]} {self.initial[state]}" for state in STATES]
        lines += [str(literal[name]) for name in self.outputs]
        lines += [
            f"{literal[g]} {literal[x] + 1 - u} {literal[y] + 1 - v}" for g, ((x, u), (y, v)) in self.gates.items()
        ]
        return "\n".join([*lines, ""])


@pytest.mark.parametrize("written", [Machine.blif, Machine.aiger])
@pytest.mark.parametrize("cycles", [1, 2, 4])
def test_unrolling_agrees_with_stepping(written, cycles):
    rows = all_inputs(2 * cycles)
    for machine in map(Machine, range(15)):
        circuit = pausecomp.parse(written(machine), cycles=cycles)
        assert pausecomp.evaluate(circuit, rows).tolist() == list(map(machine.step_through, rows.tolist()))


def test_each_cycle_has_named_values_and_a_missing_start_gets_a_notice():
    with pytest.warns(Notice, match=r"no initial value for count\[0\] and 2 other bits of state, so 0 is taken"):
        model = pausecomp.compile(DATA / "counter3.bench", cycles=9)
    (shown,) = model.run({f"enable_{cycle}": 1 for cycle in range(9)}, named=True)
    assert shown == {f"wrap_{cycle}": cycle == 7 for cycle in range(9)}


def shift(*latches, rest=""):
    return "\n".join([".model m\n.inputs clk k d[0] d[1]\n.outputs q", *(f".latch {one}" for one in latches), rest])


def test_the_index_stays_last_and_a_buffered_clock_is_left_out():
    text = shift("d[0] p re clk 0", "p q fe late 0", rest=".names clk late\n0 1")
    assert pausecomp.parse(text, cycles=2).input_names == ("k_0", "d_0[0]", "d_0[1]", "k_1", "d_1[0]", "d_1[1]")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (shift("d[0] p re clk", "p q re k"), "several clocks, the rising edge of clk and the rising edge of k"),
        (shift("d[0] p re clk", "p q fe clk"), "the falling edge of clk"),
        (shift("clk q re clk"), "the clock clk is also data"),
        (shift("d[0] q re gated", rest=".names clk k gated\n11 1"), "the clock gated of q is made by logic"),
        (shift("d[0] p re clk", "p q re p"), "the clock p of q is made by logic"),
        (shift("d[0] q ah clk"), "the latch q is not triggered by an edge"),
    ],
)
def test_what_has_no_one_clock_is_refused_by_name(text, message):
    assert pausecomp.parse(text).latches
    with pytest.raises(InputError, match=message):
        pausecomp.parse(text, cycles=2)


def test_too_many_cycles_are_refused_before_they_are_built():
    with pytest.raises(LimitError, match="take fewer cycles"):
        pausecomp.read(DATA / "counter3.bench", cycles=10**12)


def test_a_bounded_check_sees_a_difference_from_its_cycle_on():
    ours, theirs = (
        pausecomp.parse(shift(f"d[0] o re clk {start}", "o p re clk 0", "p q re clk 0")) for start in (0, 1)
    )
    assert "this covers 2 clock cycles" in str(proof := pausecomp.prove(ours, against=theirs, cycles=2))
    assert proof
    assert pausecomp.prove(ours, against=theirs, cycles=3).verdict == "different"


def test_a_netlist_may_keep_its_designs_clock_as_an_idle_input():
    design, netlist = shift("d[0] q re clk 1"), shift("d[0] q 1")
    assert pausecomp.prove(pausecomp.parse(netlist), against=pausecomp.parse(design), cycles=3)


def test_a_circuit_is_unrolled_once():
    circuit = pausecomp.read(DATA / "counter3.bench", cycles=3)
    assert pausecomp.read(circuit, cycles=3) is circuit
    with pytest.raises(InputError, match="already holds 3 cycles"):
        pausecomp.read(circuit, cycles=2)


MUXED = "INPUT(s)\nINPUT(d)\nOUTPUT(y)\nq = DFF(y)\ny = MUX(s, d, q)\n"


@pytest.mark.parametrize(
    ("command", "sign"),
    [
        ("run s.bench s_0=1,d_0=1,s_1=0,d_1=0 --named", "y_0=1,y_1=1"),
        ("compile s.bench -o m.safetensors", ""),
        ("check s.bench", "16 inputs"),
        ("prove s.bench", "proved"),
        ("prove s.bench --against s.bench", "2 clock cycles"),
        ("info s.bench", "tokens"),
        ("tokens s.bench", "d_1"),
        ("convert s.bench", "OUTPUT(y_1)"),
        ("decompile s.bench -o back.bench", ""),
        ("explain s.bench 1100", "y_1"),
        ("sweep s.bench -o table.csv", ""),
        ("dataset s.bench -o rows.jsonl", ""),
    ],
)
def test_the_options_go_wherever_a_source_does(command, sign, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.bench").write_text(MUXED)
    status, out, err = cli.pausecomp(f"{command} --mux first --cycles 2")
    assert (status, sign in out) == (0, True), out + err
    assert "ignored" not in err
    assert "combinational core" not in err
    usage = cli.pausecomp(f"{command.split()[0]} --help").out
    assert all(option in usage for option in ("--top", "--parameter", "--library"))
