import dataclasses

import pytest

import pausecomp
from pausecomp.basics.errors import InputError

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
