import dataclasses
from functools import partial

import pytest

import pausecomp
from pausecomp.basics.errors import InputError
from tests.support.cli import pausecomp as cli

pytestmark = pytest.mark.filterwarnings("ignore:.*combinational core")


def registers(*latches):
    return pausecomp.parse(".inputs a b\n.outputs y\n.conn p y\n" + "".join(f".latch {latch}\n" for latch in latches))


STRAIGHT, SWAPPED, REORDERED = ("a p", "b q"), ("b p", "a q"), ("b q", "a p")


@pytest.mark.parametrize(("latches", "verdict"), [(SWAPPED, "different"), (REORDERED, "proved")])
def test_next_states_are_paired_by_their_latch(latches, verdict, tmp_path):
    source, other = registers(*STRAIGHT), registers(*latches)
    assert other.output_names == ("y", "b", "a")
    model = pausecomp.compile(other)
    model.save(saved := tmp_path / "model.safetensors")
    for proof in (pausecomp.prove(source, against=other), *(pausecomp.prove(source, x) for x in (model, saved))):
        assert proof.verdict == verdict
        assert "cores were compared" in proof.reason
        assert "initial" not in proof.reason
        assert proof or proof.reason.startswith("a, the next state of p, is ")


@pytest.mark.filterwarnings("ignore:.*another order")
@pytest.mark.parametrize(("latches", "passed"), [(SWAPPED, False), (REORDERED, True)])
def test_check_pairs_them_likewise(latches, passed):
    report = pausecomp.check(registers(*STRAIGHT), pausecomp.compile(registers(*latches)))
    assert report.passed == passed
    assert passed or report.failure.where == "output b, the next state of p"
    assert "cores were compared" in report.summary


def test_the_verdict_says_when_initial_values_differ():
    source = registers("a p 0", "b q 1")
    assert "initial" not in pausecomp.prove(source, against=registers("b q 1", "a p 0")).reason
    assert "initial values differ: p starts at 0" in pausecomp.prove(source, against=registers("b q 0", "a p 1")).reason


def test_cores_with_different_numbers_of_latches_are_refused():
    other = pausecomp.parse(".inputs a b q\n.outputs y b\n.conn p y\n.latch a p\n")
    with pytest.raises(InputError, match=r"2 bits of state, but .* has 1;.*--cycles"):
        pausecomp.prove(registers(*STRAIGHT), against=other)


@pytest.mark.filterwarnings("ignore:.*another order")
def test_shared_names_that_would_pair_crosswise_are_refused_until_told(tmp_path):
    source, other = pausecomp.parse("a & ~b & c"), pausecomp.parse("b & ~a & d")
    model = pausecomp.compile(other)
    for compare in (
        partial(pausecomp.prove, source, against=other),
        partial(pausecomp.prove, source, model),
        partial(pausecomp.check, source, model),
        partial(pausecomp.explain, source, "101", model),
    ):
        with pytest.raises(InputError, match=r"pair the input . of one with . of the other; give --pair-by name"):
            compare()
        assert compare(pair_by="order") and not compare(pair_by="name")
    model.save(saved := tmp_path / "model.safetensors")
    for command in ("prove", "check", "explain 101"):
        assert cli(f"{command} --expr 'x & ~a & b' --model {saved}").status == 2
        assert cli(f"{command} --expr 'x & ~a & b' --model {saved} --pair-by name").status == 0


def test_order_can_override_names_that_all_agree():
    source, other = pausecomp.parse("a & ~b"), pausecomp.parse("b & ~a")
    assert pausecomp.prove(source, against=other, pair_by="order") and not pausecomp.prove(source, against=other)
    assert pausecomp.prove(source, against=pausecomp.parse("a & ~c")).ports.startswith("inputs by order")


@pytest.mark.parametrize(("latches", "verdict"), [(SWAPPED, "different"), (REORDERED, "proved")])
def test_a_model_that_does_not_list_its_latches_is_paired_by_its_last_ports(latches, verdict):
    model = pausecomp.compile(dataclasses.replace(registers(*latches), latches=()))
    assert pausecomp.prove(registers(*STRAIGHT), model).verdict == verdict


def test_a_saved_model_keeps_its_initial_values(tmp_path):
    pausecomp.compile(registers("a p 0", "b q 1")).save(saved := tmp_path / "model.safetensors")
    assert "q starts at 0" in pausecomp.prove(registers("a p 0", "b q 0"), saved).reason


def test_a_falling_bus_is_paired_with_numbered_ports_only_when_told():
    design = pausecomp.parse("module m(input [1:0] a, output y); assign y = a[0]; endmodule")
    numbered = pausecomp.parse("aag 2 2 0 1 0\n2\n4\n2\n")
    with pytest.raises(InputError, match="a runs from its highest bit"):
        pausecomp.prove(design, against=numbered)
    assert pausecomp.prove(design, against=numbered, pair_by="order").verdict == "different"
