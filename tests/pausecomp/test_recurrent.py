"""Every tool on the layout `recurrent`. The oracle is the design, stepped by definition."""

import json
import tracemalloc
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import pausecomp
from circuits import Latch
from pausecomp.basics import kernels
from pausecomp.basics.errors import InputError
from pausecomp.engines.replay import loop
from tests.support.cli import pausecomp as command
from tests.support.clocked import by_cycles, random_design, random_runs
from tests.support.paths import DATA, shared

pytestmark = pytest.mark.filterwarnings("ignore:.*(no latches|no initial value)")
seeds = st.integers(0, 10**6)
COUNTER = DATA / "counter3.bench"
TOTAL = """
module total (input [1:0] a, input clk, output [3:0] sum);
  reg [3:0] kept = 5;
  assign sum = kept + a;
  always @(posedge clk) kept <= sum;
endmodule
"""
RING = ".model ring\n.outputs y\n.latch a b 0\n.latch b c 0\n.latch c a 1\n.names a y\n1 1\n.end\n"


def compiled(source, **options):
    return pausecomp.compile(source, layout="recurrent", **options)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("total.v").write_text(TOTAL)
    Path("ring.blif").write_text(RING)


@settings(max_examples=25)
@given(seeds, st.sampled_from([2, 4]), st.sampled_from([{}, {}, {"radix": 3}, {"precision": "float32"}]))
def test_both_engines_follow_the_design_and_the_weights_prove_it(seed, lut, options):
    design = random_design(seed)
    model, runs = compiled(design, lut=lut, **options), random_runs(design, 5, 9, seed)
    assert model.replays() and model.info()["layers"] == 1
    assert model.run(runs).tolist() == pausecomp.evaluate(design, runs).tolist() == by_cycles(design, runs)
    assert model.run(runs[:, :3], "dense").tolist() == by_cycles(design, runs[:, :3])
    if "precision" not in options:
        assert by_cycles(pausecomp.decompile(model), runs) == by_cycles(design, runs)
        with mock.patch("pausecomp.tools.witness.CHEAP_SECONDS", 0):
            assert pausecomp.prove(design, model=model).verdict == "proved"


@pytest.mark.parametrize("runs", [1, 64, 65, 2100])
def test_the_kernel_and_then_the_compiled_tape_keep_the_state_from_call_to_call(runs, monkeypatch):
    monkeypatch.setattr(loop, "WORTH_COMPILING", dict.fromkeys(loop.WORTH_COMPILING, 100 * (1 + runs // 512)))
    monkeypatch.setattr("pausecomp.engines.replay.native.PIECE", 5)
    monkeypatch.setattr(kernels, "PRICE", 0)
    monkeypatch.setattr(loop, "WORK_AT_A_TIME", 20_000)
    monkeypatch.setattr("pausecomp.engines.replay.lanes.WORTH_A_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    for seed in range(8):
        design = random_design(seed)
        bits, simulation = random_runs(design, runs, 300), compiled(design).start(runs)
        found = np.concatenate([simulation.advance(part) for part in np.split(bits, [1, 1, 7, 90], axis=1)], axis=1)
        assert (found == pausecomp.evaluate(design, bits)).all() and simulation.cycle == 300


def test_memory_does_not_grow_beyond_the_inputs_and_outputs():
    model, bits = compiled(COUNTER), np.ones((1, 2_000_000, 1), dtype=bool)
    model.run(bits[:, :100_000])
    tracemalloc.start()
    wraps = model.run(bits)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < wraps.nbytes + 500_000 and (np.flatnonzero(wraps) == np.arange(7, 2_000_000, 8)).all()


def test_a_shift_register_takes_no_copy_and_a_ring_takes_one():
    def tokens(wiring):
        lines = [f"q{k} = DFF({source})" for k, source in enumerate(wiring)]
        return compiled(pausecomp.parse("\n".join(["INPUT(x)", "OUTPUT(q3)", *lines]))).info()["tokens_a_cycle"]

    with pytest.warns(UserWarning, match="--layout recurrent"):
        assert tokens(["x", "q0", "q1", "q2"]) == tokens(["q1", "q2", "x", "q0"]) == 4 + 1 + 1
        assert tokens(["q3", "q0", "q1", "q2"]) == 4 + 1 + 1 + 1


@settings(max_examples=30)
@given(seeds, st.data())
def test_damaged_weights_run_as_defined_and_are_never_falsely_proved(seed, data):
    design = random_design(seed, inputs=1)
    model = compiled(design, lut=2)
    weights = [model.transformer.positions] * 8 + list(model.transformer.parameters())
    entries = data.draw(st.sampled_from(weights)).data.view(-1)
    place = data.draw(st.sampled_from(entries.nonzero()[:, 0].tolist() or [0]) | st.integers(0, len(entries) - 1))
    entries[place] = data.draw(st.sampled_from([-int(entries[place]), 0, 2]))
    runs = (np.arange(16)[:, None, None] >> np.arange(4)[:, None]) & 1 == 1
    defined = model.run(runs, "dense")
    assert (model.run(runs) == defined).all()
    with mock.patch.multiple("pausecomp.tools.prover.cycles", MOST_CYCLES=16, MOST_UNROLLED_CYCLES=4):
        proof = pausecomp.prove(design, model=model)
    assert "fault" not in proof.reason
    assert proof.verdict == "different" or defined.tolist() == by_cycles(design, runs)
    if proof.verdict == "different":
        run = np.array([[[bit == "1"] for bit in proof.counterexample]])
        assert model.run(run, "dense")[0, -1].tolist() != by_cycles(design, run)[0][-1]


def test_a_model_that_reads_an_earlier_cycle_runs_densely_and_is_not_proved():
    design = pausecomp.parse("INPUT(a)\nOUTPUT(y)\nOUTPUT(z)\ny = BUF(a)\nz = NOT(a)")
    model = compiled(design, lut=2)
    table, names = model.transformer.positions.data, model.transformer.channels
    own = [number for number, name in enumerate(names) if name.startswith("own")]
    for head in range(2):  # the row that computes y now looks for z
        table[0, [names.index(names[k].replace("own", f"source{head}")) for k in own]] = table[2, own]
    runs = random_runs(design, 4, 6)
    assert not model.replays() and (model.run(runs)[:, 1:, 0] == ~runs[:, :-1, 0]).all()
    assert pausecomp.prove(design, model=model).verdict == "different"
    with pytest.raises(InputError, match="attends to an earlier cycle"):
        pausecomp.decompile(model)


def test_a_difference_needs_a_run_from_the_initial_state():
    def design(body, start=0):
        latches = f".latch d p {start}\n.latch p q 0\n.names x d\n1 1\n"
        return pausecomp.parse(f".model m\n.inputs x\n.outputs y\n{latches}{body}.end\n")

    with pytest.warns(UserWarning, match="combinational core"):
        either, both = design(".names p q y\n1- 1\n-1 1\n"), design(".names p q y\n10 1\n01 1\n")
        started = design(".names p q y\n1- 1\n-1 1\n", start=1)
        stuck = [pausecomp.parse(RING.replace(".names a y\n1 1", f".names a b y\n1{b} 1")) for b in "-0"]
    proof = pausecomp.prove(either, model=compiled(both))
    assert (proof.verdict, proof.counterexample[:2], len(proof.counterexample)) == ("different", "11", 3)
    assert proof.reason.startswith("in cycle 2, y is 1 in") and proof.named_counterexample.startswith("x_0=1,x_1=1,")
    assert pausecomp.prove(either, model=compiled(started)).reason.startswith("in cycle 0, y is 0")
    with mock.patch("pausecomp.tools.prover.cycles.MOST_CYCLES", 64):
        unreached = pausecomp.prove(stuck[0], model=compiled(stuck[1]))
    assert unreached.verdict == "undecided" and unreached.reason.startswith("the cores differ on b=1,")
    assert "nor in any run of up to 64 cycles" in unreached.reason


def test_a_rare_difference_is_found_among_all_runs(folder):
    for name, key in (("first.v", 0x5A3C96), ("second.v", 0x5A3C97)):
        body = f"always @(posedge clk) y <= a == {key};"
        Path(name).write_text(f"module m(input clk, input [23:0] a, output reg y = 0); {body} endmodule")
    with mock.patch("pausecomp.tools.prover.cycles.MOST_CYCLES", 16):
        proof = pausecomp.prove("first.v", model=compiled("second.v"))
    assert proof.named_counterexample.split(",")[0] in (f"a_0={0x5A3C96}", f"a_0={0x5A3C97}")


def test_a_fault_in_the_replayed_loop_is_no_proof(monkeypatch):
    monkeypatch.setattr(loop.Loop, "start", lambda self, first: np.zeros((self.states, 64), np.uint8))
    monkeypatch.setattr(kernels, "PRICE", float("inf"))
    with pytest.warns(UserWarning, match="combinational core"):
        design = pausecomp.parse(RING)
    assert "fault in pausecomp" in pausecomp.prove(design, layout="recurrent").reason


def test_the_forms_of_an_input(folder):
    model = compiled("total.v")
    assert (model.input_names, model.info()["latches"]) == (("a[1]", "a[0]"), 4)
    expected = [[{"sum": 8}, {"sum": 9}, {"sum": 11}]]
    cycles = [{"a": 3}, {"a": 1}, {"a": 2}]
    forms = [cycles, [cycles], ["a=3", "a=1", "a=2"], "11_01_10", "a_0=3,a_1=1,a_2=2", {"a_0": 3, "a_1": 1, "a_2": 2}]
    for form in [*forms, [["11", "01", "10"]], [[[1, 1], [0, 1], [1, 0]]], torch.tensor([[[1, 1], [0, 1], [1, 0]]])]:
        assert model.run(form, named=True) == expected
    assert model.run([iter(cycles)], named=True) == expected
    assert [run.shape for run in model.run(["11", "1110"])] == [(1, 4), (2, 4)]
    assert model.run(np.zeros((0, 3, 2))).shape == (0, 3, 4) and model.run(np.zeros((2, 0, 2))).shape == (2, 0, 4)
    assert model.run("111001").ravel().tolist() == pausecomp.compile("total.v", cycles=3).run("111001")[0].tolist()
    assert model(model.tokenize("1110")).argmax(-1).bool().tolist() == model.run("1110").tolist()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.zeros((3, 2)), r"shape \(runs, cycles, 2\)"),
        ([[1, 0], [0, 1]], "the inputs of each of its cycles"),
        ("110", "each cycle takes 2 bits, but there are 3"),
        ("1x", "'x' is not a bit"),
        ([{"a": 1}, {"a": 4}], "cycle 1: a has 2 bits"),
        ("a_0=1,a_999999999=1", "no port 'a_999999999'"),
        ({"a": 1, "clk": 1}, "no port 'clk'"),
        (7, "is 7"),
    ],
)
def test_a_bad_input_is_named(bad, message, folder):
    with pytest.raises(InputError, match=message):
        compiled("total.v").run(bad)


@pytest.mark.parametrize("engine", ["sparse", "dense"])
def test_stepping_lets_an_input_depend_on_the_last_output(engine, folder):
    simulation, total, seen = compiled("total.v").start(engine=engine), 5, []
    for _ in range(4):
        total = simulation.step(a=total % 3)["sum"]
        seen.append(total)
    assert seen == [7, 8, 10, 11]
    several = compiled("total.v").start(2, engine)
    assert several.step([{"a": 1}, {"a": 2}]) == [{"sum": 6}, {"sum": 7}]
    assert several.step(["00", "01"]).tolist() == [[False, True, True, False], [True, False, False, False]]
    with pytest.raises(InputError, match="there are 2 runs but 1 inputs"):
        several.step(a=1)
    with pytest.raises(InputError, match="differ in their number of cycles"):
        several.advance(["0001", "01"])


def test_the_commands(folder):
    assert "tokens a cycle" in command("compile total.v --layout recurrent -o m").out
    facts = json.loads(command("info m --json").out)
    assert (facts["bits"], facts["inputs"], facts["outputs"]) == (4, 2, 4)
    assert facts["tokens_a_cycle"] == 2 + facts["generated_tokens"] == len(command("tokens m").out.splitlines()) - 1
    assert command("run m a=3 a=1 --named").out == "sum=8\nsum=9\n"
    assert command("run m 1101 11 --named").out == "sum_0=8,sum_1=9\nsum_0=8\n"
    assert command("run m 1110").out == command("run total.v --cycles 2 1110").out
    Path("trace.csv").write_text("clk,a,sum\n1,3,8\n1,1,9\n1,2,12\n")
    assert command("run m --inputs trace.csv --named").out == "sum=8\nsum=9\nsum=11\n"
    failed = command("check m --vectors trace.csv")
    assert failed.status == 1 and "output sum[2] in cycle 2 (trace.csv:4)" in failed.out
    assert "a=2 gives sum=11, not sum=12" in failed.out
    Path("plain.txt").write_text("11 1000\n1101 10001001\n")
    assert command("check m --vectors plain.txt").status == 0
    assert "1,024 random runs of 20 cycles" in command("check total.v --model m --cycles 20").out
    assert "all 256 runs of 4 cycles" in command("check total.v --layout recurrent --cycles 4").out
    assert command("prove total.v --model m") == (0, mock.ANY, "")
    for name in ("back.v", "back.blif", "back.aig"):
        assert command(f"decompile m -o {name}").status == command(f"prove {name} --model m").status == 0
        assert command(f"prove total.v --against {name} --cycles 3").status == 0


def test_a_design_without_inputs_is_given_its_cycles(folder):
    assert command("run ring.blif --layout recurrent --cycles 7").out == "1001001\n"
    assert command("compile ring.blif --layout recurrent -o m").status == 0
    assert command("run m --cycles 4").out == "1001\n"
    assert "give --cycles N" in command("run m ''").err
    assert pausecomp.load("m").run([{}] * 2, named=True) == [[{"y": 1}, {"y": 0}]]
    assert pausecomp.check("m", vectors=[("", "10010"), ("", "10")]) and not pausecomp.check("m", vectors=[("", "11")])
    assert not pausecomp.check("m", vectors=[([{}] * 2, "101")])
    with pytest.raises(InputError, match="nothing to check"):
        pausecomp.check("m", vectors=[([], [])])
    assert "actual    1 0 0 1\n" in command("explain ring.blif --model m --cycles 4").out
    assert "the one run of" in command("check ring.blif --model m").out


def test_check_says_when_its_bits_are_not_in_the_order_of_the_source(folder):
    for name, ports in (("ab.bench", "ab"), ("ba.bench", "ba")):
        Path(name).write_text("INPUT({})\nINPUT({})\nOUTPUT(q)\nq = DFF(d)\nd = XOR(a, q)".format(*ports))
    command("compile ab.bench --layout recurrent -o m")
    assert "bits are shown in the model's order" in command("check ba.bench --model m --cycles 2").err


def test_a_reference_keeps_its_own_state(folder):
    class Total:
        kept, most = 5, 16

        def __call__(self, a):
            self.kept = (self.kept + a) % self.most
            return {"sum": self.kept}

    model = compiled("total.v", cycles=30)
    assert pausecomp.check(model, reference=Total).inputs == 64 and pausecomp.check(model, reference=Total)
    assert pausecomp.check(model, reference=Total()).inputs == 1 and pausecomp.check(model, reference=Total())
    failure = pausecomp.check(model, reference=type("Short", (Total,), {"most": 8})).failure
    assert (failure.cycle, failure.where, failure.named_input) == (0, "output sum[3] in cycle 0", "a=3")


def test_a_model_comes_back_from_its_file(tmp_path):
    design = random_design(11, inputs=2, latches=4)
    model, runs = compiled(design, lut=3), random_runs(design, 3, 6)
    model.save(tmp_path / "first")
    loaded = pausecomp.load(tmp_path / "first")
    assert (loaded.info(), loaded.tokens()) == (model.info(), model.tokens()) and loaded.info()["exact"]
    assert loaded.run(runs).tolist() == by_cycles(design, runs)
    loaded.transformer.layers[0].heads[0].window -= 1
    assert loaded.altered and (loaded.run(runs) == loaded.run(runs, "dense")).all()
    other = replace(design, latches=(Latch(1 - design.latches[0].initial), *design.latches[1:]))
    assert pausecomp.prove(other, model=model).verdict != "proved"


@settings(max_examples=10)
@given(seeds, st.sampled_from(["fixed:2.1", "float32"]))
def test_a_trace_is_that_of_the_definition(seed, precision):
    design = random_design(seed)
    model, runs = compiled(design, lut=2, precision=precision, keep_all=True), random_runs(design, 2, 3)
    period, tokens = model.info()["tokens"], model.tokens()
    sparse, dense = (model.trace(runs, attention=True, engine=engine) for engine in ("sparse", "dense"))
    assert np.allclose(sparse.values, dense.values) and sparse.values.shape[2] == 3 * period
    assert np.allclose(model.trace(runs, tokens=[-1, period]).values, dense.values[:, :, [-1, period]])
    weights = sparse.attention[1].to_dense()
    for token in (token for token in tokens if token.source):
        looked_at = weights[0, : len(token.source), period + token.position - 1].argmax(-1) % period
        assert tuple(looked_at.tolist()) == token.source
    for port, name in enumerate(model.output_names):
        place = model.locate(name)
        held = sparse[place.layer, :, place.channel][:, place.token :: period] > 0.5
        assert (held ^ (place.polarity < 0) == model.run(runs)[:, : held.shape[1], port]).all()


@settings(max_examples=15)
@given(seeds, st.sampled_from(["sparse", "sparse", "dense"]), st.data())
def test_a_forced_signal_is_held_in_every_cycle(seed, engine, data):
    design = random_design(seed)
    names = st.sampled_from([name for name in design.names if name])
    forced = data.draw(st.dictionaries(names, st.integers(0, 1), min_size=1, max_size=2))
    view, runs = compiled(design, keep_all=True).force(forced), random_runs(design, 3, 4)
    assert view.replays() and view.run(runs, engine).tolist() == by_cycles(design, runs, forced)


def test_a_patch_acts_in_its_own_cycle(folder):
    model = compiled("total.v")
    place, period = model.locate("kept[3]"), model.info()["tokens"]
    view = model.patch(place.layer, place.token + period, place.channel, value=1)
    assert view.run("000000", named=True) == [[{"sum": 5}, {"sum": 13}, {"sum": 13}]]
    with pytest.raises(InputError, match="patch reaches token"):
        view.run("00")


@pytest.mark.parametrize("path", shared("rtl/cpu.v"))
def test_a_processor_matches_its_trace_and_is_proved(path):
    library = next(Path(find_spec("pythondata_cpu_picorv32").origin).parent.rglob("picorv32.v"))
    design = pausecomp.read(path, library=library)
    model = compiled(design)
    assert "5,000 cycles" in str(report := pausecomp.check(model, vectors=path.with_suffix(".trace.csv"))) and report
    assert pausecomp.prove(design, model=model)


def test_the_number_of_runs_is_under_a_limit_and_may_be_zero():
    model = compiled(COUNTER)
    assert model.start(0).step([]).shape == (0, 1)
    with pytest.raises(InputError, match="--limit numbers=N"):
        model.start(10**12)


def test_a_design_without_inputs_takes_its_cycles_from_the_option_or_the_saved_model(folder):
    Path("t.blif").write_text(".model t\n.outputs q\n.latch n q 0\n.names q n\n0 1\n")
    assert "--cycles N" in command("run t.blif --layout recurrent").err
    assert "--limit numbers=N" in command("check t.blif --layout recurrent --cycles 1000000000000").err
    assert command("compile t.blif --layout recurrent --cycles 2 -o t.safetensors").status == 0
    assert command("run t.safetensors --named").out == "q_0=0,q_1=1\n"
    with mock.patch("pausecomp.sources.ports.in_cycles", side_effect=AssertionError):
        assert command("run t.blif --layout recurrent --cycles 4").out == "0101\n"


def test_a_sweep_names_each_clocked_expression():
    sources = ["regex:(aa)*", "regex:(aaa)*"]
    assert [row["source"] for row in pausecomp.sweep(sources, layout="recurrent", time_limit=0, jobs=0)] == sources


@pytest.mark.parametrize("extension", ["v", "blif", "aig"])
def test_a_decompiled_design_keeps_the_names_of_outputs_that_are_registers(folder, extension):
    Path("regs.v").write_text("""
        module regs (input clk, input [1:0] a, output reg [1:0] down = 1, output reg [0:1] up = 1, output reg one = 0);
          always @(posedge clk) {down, up, one} <= {down + a, up ^ down, ^up};
        endmodule""")
    model = compiled("regs.v")
    model.save("regs.safetensors")
    assert command("decompile", "regs.safetensors", "-o", f"back.{extension}")[0] == 0
    back, runs = compiled(f"back.{extension}"), np.random.default_rng(0).random((4, 9, len(model.input_names))) < 0.5
    assert back.output_names == model.output_names
    assert pausecomp.prove(f"back.{extension}", model=model).verdict == "proved"
    if extension == "v":
        assert back.run(runs, named=True) == model.run(runs, named=True)
