import subprocess
import sys
from pathlib import Path

import pytest

from circuits import CircuitBuilder
from pausecomp.basics.errors import InputError
from pausecomp.cli import main
from pausecomp.sources import evaluate, parse, read
from pausecomp.tools.prover import prove
from tests.support.pairs import mutated
from tests.support.paths import DATA, ROOT


def circuit(inputs, **outputs):
    """Each output is a function of the wires, which it takes by name."""
    builder = CircuitBuilder()
    wires = {name: builder.input(name) for name in inputs}
    for name, function in outputs.items():
        builder.output(name, function(**wires))
    return builder.build()


FIRST = circuit("abc", y=lambda a, b, c: a & ~b | c, z=lambda a, b, c: b & c)


def test_ports_go_by_name_when_the_names_agree():
    proof = prove(FIRST, against=circuit("bca", z=lambda a, b, c: b & c, y=lambda a, b, c: (a | c) & (~b | c)))
    assert proof and (proof.verdict, proof.ports, proof.counterexample) == ("proved", "by name", None)


def test_ports_go_by_order_otherwise():
    proof = prove(FIRST, against=circuit("baq", u=lambda b, a, q: b & ~a | q, v=lambda b, a, q: a & q), pair_by="order")
    assert (proof.verdict, proof.ports) == ("proved", "by order")


def test_inputs_and_outputs_are_paired_apart():
    proof = prove(FIRST, against=circuit("cab", u=lambda a, b, c: a & ~b | c, v=lambda a, b, c: b & c))
    assert (proof.verdict, proof.ports) == ("proved", "inputs by name, outputs by order")


def test_a_counterexample_is_in_the_order_of_the_source():
    second = circuit("cab", z=lambda a, b, c: b & c | a & b, y=lambda a, b, c: a & ~b | c)
    proof = prove(FIRST, against=second)
    assert not proof and (proof.verdict, proof.counterexample) == ("different", "110")
    assert proof.reason == "z is 0 in the first circuit but 1 in the second circuit"


def test_circuits_without_inputs():
    proof = prove(parse("1'b0"), against=parse("1'b1"))
    assert (proof.verdict, proof.counterexample) == ("different", "")


def test_a_counterexample_can_be_run():
    proof = prove("threshold:40,20", against="majority:40")
    assert evaluate("threshold:40,20", proof.counterexample) != evaluate("majority:40", proof.counterexample)


def test_running_out_of_time_is_undecided():
    proof = prove("multiplier:16", against="array-multiplier:16", time_limit=0.1)
    assert not proof and proof.verdict == "undecided" and "0.1 s; raise --time-limit" in proof.reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"against": "and:4"}, "and:3 has 3 inputs and 1 outputs, but and:4 has 4 and 1"),
        ({"against": "or:3", "model": "m.safetensors"}, "either --model or --against"),
        ({"against": "or:3", "precision": "log"}, "leave out the compile options"),
        ({"against": "or:3", "up_to": 3}, "leave out --up-to"),
        ({"against": DATA / "dyck1.crasp"}, "convert --length"),
        ({"model": read("or:3")}, "give it as against="),
        ({"time_limit": 0}, "positive number of seconds"),
        ({"time_limit": float("nan")}, "positive number of seconds"),
        ({"up_to": -1}, "whole number"),
        ({"precison": "log"}, "a compile option"),
    ],
)
def test_bad_requests_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        prove("and:3", **arguments)


def test_comparing_sources_does_not_import_torch():
    script = (
        "import sys; from pausecomp.cli import main\n"
        "assert main(['prove', 'adder:8', '--against', 'ripple-adder:8']) == 0\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True, capture_output=True)


def test_a_counterexample_is_also_shown_by_port():
    proof = prove("adder:8", against=mutated(read("adder:8"), 1))
    assert proof.verdict == "different" and f"by port: {proof.named_counterexample}" in str(proof)
    assert (evaluate("adder:8", proof.named_counterexample) == evaluate("adder:8", proof.counterexample)).all()
    assert [part[:2] for part in proof.named_counterexample.split(",")] == ["a=", "b="]


def delay(length):
    """y is what a was, so many cycles ago."""
    stages = "".join(f".latch s{k} s{k + 1} 0\n" for k in range(length))
    return f".inputs s0\n.outputs y\n.conn s{length} y\n{stages}"


def test_a_sequential_check_holds_for_its_cycles_and_says_so(tmp_path, capsys):
    paths = [str(tmp_path / f"delay{length}.blif") for length in (3, 4)]
    for length, path in zip((3, 4), paths, strict=True):
        Path(path).write_text(delay(length))
    assert main(["prove", paths[0], "--against", paths[1], "--cycles", "3"]) == 0
    assert "this covers 3 clock cycles from the initial values" in capsys.readouterr().out
    assert main(["prove", paths[0], "--against", paths[1], "--cycles", "4"]) == 1
    assert "counterexample: 1" in capsys.readouterr().out
    assert "this covers 4 clock cycles" in prove(paths[0], cycles=4, layout="chain").reason
