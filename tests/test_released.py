"""Every name, parameter, command and option of a release keeps working. released/ has one record for each release.

`python -m tests.test_released` prints the record of the tree that it runs in.
"""

import dataclasses
import inspect
import json
import tempfile
from pathlib import Path

import click
import pytest

import pausecomp
from pausecomp.cli import group
from tests.support.paths import ROOT

RECORDS = sorted((Path(__file__).parent / "released").glob("*.json"))
COMPILE_OPTIONS = {
    "precision": "float64",
    "lowering": "fit",
    "rounding": "even",
    "accumulate": "exact",
    "allow_inexact": True,
    "max_length": 8,
    "alphabet": "a b",
    "keep_all": True,
    "minimize": False,
    "layout": "chain",
    "lut": 3,
    "radix": 4,
    "budget": {"layers": 20},
    "cycles": 1,
    "parameter": {},
    "library": [],
    "top": None,
    "mux": "first",
}
WITHDRAWN = {"traced": "`--engine traced`", "max_gates": "`max_gates=`"}  # each with the words of its upgrade step
# Of these objects, only what the manual lists is public.
MODEL = "run info name kind output_names save trace locate patch force graph tokenize forward to transformer altered"
DOCUMENTED = {
    "Circuit": "name input_names output_names num_inputs num_gates num_wires depth latches cycles",
    "Program": "name alphabet modal_depth",
    "circuit model": f"{MODEL} input_names tokens readout",
    "program model": f"{MODEL} alphabet max_length every_length stock_length",
    "transformer": "channels",
}


def examples():
    """One object of each kind that the API hands out."""
    circuit, program = pausecomp.compile("and:2"), pausecomp.compile("dyck")
    report = pausecomp.check("or:2", model=circuit)
    with tempfile.TemporaryDirectory() as folder:
        export = pausecomp.export("and:2", Path(folder, "export"))
    return {
        "Circuit": pausecomp.read("and:2"),
        "Program": pausecomp.read("dyck"),
        "CircuitBuilder": pausecomp.CircuitBuilder(),
        "ProgramBuilder": pausecomp.ProgramBuilder("a b"),
        "circuit model": circuit,
        "program model": program,
        "transformer": circuit.transformer,
        "token": circuit.tokens()[0],
        "location": circuit.locate("y"),
        "trace": circuit.trace("11"),
        "report": report,
        "failure": report.failure,
        "proof": pausecomp.prove("and:2"),
        "sample": pausecomp.generate("dyck")[0],
        "explanation": pausecomp.explain("and:2", "11"),
        "export": export,
    }


def parameters(function):
    """[name, kind, default], where a required parameter has None for its default."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def members(kind, example):
    fields = [field.name for field in dataclasses.fields(example)] if dataclasses.is_dataclass(example) else []
    own = {name for name in (*vars(type(example)), *fields) if not name.startswith("_")}
    found = {name: getattr(example, name) for name in (DOCUMENTED[kind].split() if kind in DOCUMENTED else sorted(own))}
    return {name: parameters(value) if inspect.ismethod(value) else None for name, value in found.items()}


def flags(command):
    return {
        flag: {"takes a value": not option.is_flag, "required": option.required, "choices": choices(option)}
        for option in command.params
        if isinstance(option, click.Option)
        for flag in option.opts
    }


def choices(option):
    return list(getattr(option.type, "choices", []))


def surface():
    context, objects = click.Context(group), examples()
    return {
        "names": sorted(pausecomp.__all__),
        "functions": {
            name: parameters(getattr(pausecomp, name))
            for name in pausecomp.__all__
            if name not in ("Circuit", "Model", "Program")  # these are handed out, and not called
        },
        "members": {kind: members(kind, example) for kind, example in objects.items()},
        "info": {kind: list(objects[f"{kind} model"].info()) for kind in ("circuit", "program")},
        "commands": {name: flags(group.get_command(context, name)) for name in group.list_commands(context)},
    }


def broken_calls(old, new):
    """The parameters on whose account a call that worked could now fail or mean something else."""
    if old is None or new is None:
        return [] if old == new else ["it is callable in only one release"]
    now = {name: (place, kind, default) for place, (name, kind, default) in enumerate(new)}
    broken = [name for name, kind, default in new if default is None and not kind.startswith("VAR")]
    broken = [name for name in broken if name not in [old_name for old_name, _, _ in old]]
    for place, (name, kind, default) in enumerate(old):
        if name in WITHDRAWN:
            continue
        if kind.startswith("VAR"):
            kept = kind in [new_kind for _, new_kind, _ in new]
        else:
            in_place = name in now and (kind == "KEYWORD_ONLY" or now[name][:2] == (place, kind))
            # A default may become None, which leaves the value to a setting such as `size_limits`.
            kept = in_place and (default is None or now[name][2] in (default, "None"))
        broken += [] if kept else [name]
    return broken


@pytest.fixture(scope="module")
def today():
    return surface()


@pytest.fixture(params=RECORDS, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def test_names_and_parameters(released, today):
    assert set(released["names"]) <= set(today["names"])
    broken = {name: broken_calls(old, today["functions"][name]) for name, old in released["functions"].items()}
    assert {name: found for name, found in broken.items() if found} == {}


def test_members_and_fields(released):
    objects = examples()
    for kind, old_members in released["members"].items():
        for name, old in old_members.items():
            value = getattr(objects[kind], name)
            assert broken_calls(old, parameters(value) if inspect.ismethod(value) else None) == [], (kind, name)
    for kind, fields in released["info"].items():
        assert set(fields) <= set(objects[f"{kind} model"].info())


def test_commands_and_options(released, today):
    for command, old_flags in released["commands"].items():
        now = today["commands"][command]
        for flag, old in old_flags.items():
            assert now[flag]["takes a value"] == old["takes a value"], (command, flag)
            kept = set(old["choices"]) - WITHDRAWN.keys()
            assert not now[flag]["choices"] or kept <= set(now[flag]["choices"]), (command, flag)
        assert all(old_flags.get(flag, {}).get("required") for flag in now if now[flag]["required"]), command


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("option", COMPILE_OPTIONS)
def test_compile_options(option):
    assert pausecomp.compile("and:2", **{option: COMPILE_OPTIONS[option]}).run("11").tolist() == [[True]]


def test_what_was_withdrawn_has_its_upgrade_step():
    assert all(words in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8") for words in WITHDRAWN.values())


def test_a_break_is_seen():
    old = parameters(lambda source, model=None, *, seed=0: None)
    assert broken_calls(old, parameters(lambda source, model=None, more=1, *, seed=0, other=2: None)) == []
    assert broken_calls(old, parameters(lambda source, *, model=None, seed=0: None)) == ["model"]
    assert broken_calls(old, parameters(lambda source, model=None, *, seed=1: None)) == ["seed"]
    assert broken_calls(old, parameters(lambda source, model=None, *, seed=0, needed: None)) == ["needed"]


def spelled(value, depth=0):
    """JSON with a line for each function, member and option."""
    if not isinstance(value, dict) or not value or depth == 3:
        return json.dumps(value)
    lines = (f"{' ' * (depth + 1)}{json.dumps(key)}: {spelled(item, depth + 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{' ' * depth}}}"


if __name__ == "__main__":
    print(spelled(surface()))
