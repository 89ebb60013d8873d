import dataclasses
import warnings

import pytest

import pausecomp
from pausecomp.basics.errors import InputError
from pausecomp.sources.ports import Ports

SHIFT_REGISTER = """
.model shift
.inputs d tick
.outputs q2 y
.latch d q1 fe tick 1
.latch q1 q2 fe tick 0
.latch y q3 fe tick 1
.latch y q4 fe tick 0
.names q2 q3 q4 y
10- 1
--1 1
.end
"""


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
@pytest.mark.parametrize("ending", [".blif", ".aag", ".aig", ".v"])
def test_a_clocked_design_keeps_its_latches_their_initial_values_and_its_clock(ending, tmp_path):
    design, path = dataclasses.replace(pausecomp.parse(SHIFT_REGISTER), clocked=True), tmp_path / f"shift{ending}"
    pausecomp.convert(design, path)
    assert pausecomp.prove(design, against=path, cycles=6)
    with pytest.raises(InputError, match="starts at 1"):
        pausecomp.convert(design, tmp_path / "shift.bench")


@pytest.mark.filterwarnings("error:.*mirror image")
@pytest.mark.parametrize("options", [{}, {"cycles": 1}])
def test_verilog_keeps_the_value_of_an_ascending_bus(options, tmp_path):
    ports = "input [0:3] a, input [1:0] b, input [2:3] u [0:1], output [1:5] y, output [0:3] same"
    design = pausecomp.parse(f"module m({ports}); assign y = a + b + u[1], same = a; endmodule")
    with warnings.catch_warnings(action="ignore"):
        design = pausecomp.read(design, **options)
    pausecomp.convert(design, tmp_path / "back.v")
    back, bits = pausecomp.read(tmp_path / "back.v"), "0011" + "01" + "00" + "10"
    assert (back.input_names, back.output_names) == (design.input_names, design.output_names)
    assert list(Ports.into(back).values(Ports.into(back).read(bits))[0].values()) == [3, 1, 0, 2]
    assert list(Ports.out_of(back).values(pausecomp.evaluate(back, bits))[0].values()) == [6, 3]
