"""Arguments of the wrong kind are refused with one of our own errors, and NumPy's integers are integers."""

import inspect
from dataclasses import fields

import numpy as np
import pytest
import torch

import pausecomp
from pausecomp.basics.errors import InputError
from pausecomp.basics.options import Options

MODEL_CALLS = {
    "load a descriptor": lambda _: pausecomp.load(0),
    "load a zero byte": lambda _: pausecomp.load("a\0"),
    "parse bytes": lambda _: pausecomp.parse(b"a & b"),
    "convert to a number": lambda _: pausecomp.convert("or:2", 5),
    "a length that is text": lambda _: pausecomp.convert("dyck", length="4"),
    "samples that are text": lambda model: pausecomp.check("or:2", model, samples="4"),
    "vectors that are a list": lambda model: pausecomp.check(model, vectors=["00 0"]),
    "samples of vectors": lambda model: pausecomp.check(model, vectors=__file__, samples=4),
    "save to None": lambda model: model.save(None),
    "locate a list": lambda model: model.locate(["y"]),
    "force a name alone": lambda model: model.force("y"),
    "patch no layer": lambda model: model.patch(None, value=1),
    "a channel by number": lambda model: model.trace("00", channels=3),
    "a trace by a list": lambda model: model.trace("00")[[0], 0, "value"],
    "call on text": lambda model: model("00"),
    "call without a batch": lambda model: model(torch.tensor([0, 1])),
    "call on no token": lambda model: model(torch.tensor([[0, -1]])),
    "call on too few bits": lambda model: model(torch.tensor([[0]])),
    "a graph of a name": lambda _: pausecomp.to_networkx("or:2"),
}
BUILDER_CALLS = {
    "a circuit's name": lambda *_: pausecomp.CircuitBuilder(None),
    "an input's name": lambda builder, _: builder.input(1),
    "an output's name": lambda builder, wire: builder.output(1, wire),
    "a gate's name": lambda builder, wire: builder.not_(wire, name=1),
    "a negative width": lambda builder, _: builder.inputs("x", -1),
    "a huge width": lambda builder, _: builder.inputs("x", 10**12),
    "a constant that is text": lambda builder, _: builder.constant("0"),
    "one wire as a bus": lambda builder, wire: builder.outputs("y", wire),
    "one cube as a list": lambda builder, wire: builder.cover([wire], "10"),
    "a cover's value that is text": lambda builder, wire: builder.cover([wire], ["1"], value="0"),
    "a cube that is a number": lambda builder, wire: builder.cover([wire], [1]),
}


@pytest.fixture(scope="module")
def model():
    return pausecomp.compile("or:2")


@pytest.mark.parametrize("call", MODEL_CALLS.values(), ids=MODEL_CALLS)
def test_functions_and_models(call, model):
    with pytest.raises(InputError):
        call(model)


@pytest.mark.parametrize("call", BUILDER_CALLS.values(), ids=BUILDER_CALLS)
def test_the_builder(call):
    builder = pausecomp.CircuitBuilder()
    with pytest.raises(InputError):
        call(builder, builder.input("a"))


def test_numpy_integers():
    with pausecomp.size_limits(gates=np.int64(100)):
        assert pausecomp.check("or:20", samples=np.int64(9), seed=np.int64(1)).inputs == 9


def test_every_boolean_argument_refuses_text(model):
    """The arguments are found by their defaults, so a new one is held to this too."""
    functions = [getattr(pausecomp, name) for name in pausecomp.__all__]
    for subject in (model, pausecomp.compile("dyck")):
        ours = [name for name, _ in inspect.getmembers(type(subject), inspect.isfunction) if name[0] != "_"]
        functions += [getattr(subject, name) for name in ours if not hasattr(torch.nn.Module, name)]
    tried = set()
    for function in filter(inspect.isroutine, functions):
        parameters = inspect.signature(function).parameters.values()
        required = {p.name: "or:2" for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD}
        for name in (p.name for p in parameters if isinstance(p.default, bool)):
            with pytest.raises(InputError, match=f"{name} must be True or False, not 'false'"):
                function(**required, **{name: "false"})
            tried.add(name)
    assert tried >= {"allow_inexact", "overwrite", "named", "uniform", "periodic"}


@pytest.mark.parametrize("name", [field.name for field in fields(Options) if isinstance(field.default, bool)])
def test_every_boolean_option_refuses_text(name, model):
    for value in ("false", "", [0], np.zeros(2)):
        with pytest.raises(InputError, match=f"{name} must be True or False"):
            pausecomp.compile("or:2", **{name: value})
    with pytest.raises(InputError, match=f"{name} must be True or False"):
        pausecomp.check(model, vectors={"00": 0}, **{name: "no"})
    assert [getattr(Options(**{name: value}), name) for value in (np.True_, 0, None)] == [True, False, False]


def test_a_parameter_has_one_value():
    assert Options(parameter=["W=8", "N=1", "W = 8"]).parameter == (("W", "8"), ("N", "1"))
    with pytest.raises(InputError, match="sets W to both 8 and 4"):
        Options(parameter=["W=8", "N=1", "W=4"])
