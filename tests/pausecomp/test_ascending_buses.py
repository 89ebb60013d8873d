"""A named value on a bus such as [0:3] is the number that Verilog sees, wherever the circuit goes."""

import pytest

import pausecomp
from pausecomp.basics.errors import Notice

DOUBLE = "module double(input [0:2] a, output [4:7] y); assign y = {a, 1'b0}; endmodule"
GIVEN, WANTED = [{"a": a} for a in range(8)], [{"y": 2 * a} for a in range(8)]


@pytest.mark.parametrize("options", [{}, {"lut": 2}, {"layout": "chain"}, {"minimize": True}])
def test_in_a_saved_model(options, tmp_path):
    pausecomp.compile(pausecomp.parse(DOUBLE), **options).save(tmp_path / "m.safetensors")
    model = pausecomp.load(tmp_path / "m.safetensors")
    assert model.run(GIVEN, named=True) == WANTED
    assert pausecomp.check(model, reference=lambda a: {"y": 2 * a})
    assert pausecomp.evaluate(pausecomp.decompile(model), "a=1").tolist() == [[0, 0, 1, 0]]


def test_in_an_export(tmp_path):
    pytest.importorskip("transformers")
    pausecomp.export(pausecomp.parse(DOUBLE), tmp_path / "folder")
    assert pausecomp.load(tmp_path / "folder").run(GIVEN, named=True) == WANTED


def test_over_cycles():
    with pytest.warns(Notice, match="no latches"):
        circuit = pausecomp.parse(DOUBLE, cycles=2)
    assert pausecomp.compile(circuit).run("a_0=1,a_1=3", named=True) == [{"y_0": 2, "y_1": 6}]


def test_in_a_counterexample():
    other = pausecomp.parse(DOUBLE.replace("1'b0", "a == 3'd1"))
    assert "a=1" in str(pausecomp.prove(pausecomp.parse(DOUBLE), against=other))


def test_a_netlist_format_cannot_say_it():
    with pytest.warns(Notice, match="bus a ascend.*mirror image"):
        pausecomp.convert(pausecomp.parse(DOUBLE))
