"""Short ways to read a text and tabulate a circuit, and the outside tools that serve as second readers."""

import shutil
import subprocess

import pytest

from circuits import evaluate
from circuits.formats import ReadRequest, parse
from pausecomp.basics.errors import InputError
from pausecomp.basics.options import Reading
from tests.support.circuits import all_inputs


def read(text, extension, **options):
    return parse(text.encode() if isinstance(text, str) else text, f"f{extension}", ReadRequest(Reading(**options)))


def refusal(text, extension, **options):
    with pytest.raises(InputError) as caught:
        read(text, extension, **options)
    return str(caught.value)


def table(circuit):
    """The outputs on every input, in counting order with the first input as the highest bit."""
    return evaluate(circuit, all_inputs(circuit.num_inputs)).astype(int).tolist()


def tabulate(function, width):
    return [[int(bit) for bit in function(*row)] for row in all_inputs(width).astype(int).tolist()]


def needs(program):
    return pytest.mark.skipif(shutil.which(program) is None, reason=f"{program} is not installed")


def run(*command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def simulate(folder, design, tops):
    """Icarus Verilog's tables for `tops`, which are (module, widths of its inputs, widths of its outputs)."""
    benches = []
    for number, (module, inputs, outputs) in enumerate(tops):
        pins = []
        for bus, widths in (("i", inputs), ("o", outputs)):
            pins += [f"{bus}[{sum(widths[at:]) - 1}:{sum(widths[at + 1 :])}]" for at in range(len(widths))]
        benches.append(
            f"module bench{number}; reg [{sum(inputs)}:0] i; wire [{sum(outputs) - 1}:0] o;\n"
            f"{module} tested({', '.join(pins)});\n"
            f'initial for (i = 0; i < {2 ** sum(inputs)}; i = i + 1) #1 $display("{number} %b", o); endmodule\n'
        )
    (folder / "all.v").write_text(design + "".join(benches), encoding="utf-8")
    run("iverilog", "-o", "all.vvp", "all.v", folder=folder)
    tables = [[] for _ in tops]
    for line in run("vvp", "all.vvp", folder=folder).splitlines():
        number, row = line.split()
        tables[int(number)].append([int(bit) for bit in row])
    return tables
