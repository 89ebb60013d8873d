import json
import re
import shlex

import pytest

import pausecomp
from pausecomp.basics.costs import COSTS, budget_of
from pausecomp.basics.errors import InexactError, Notice
from tests.support import cli
from tests.support.paths import DATA, shared

pytestmark = [pytest.mark.filterwarnings("ignore:within the budget"), pytest.mark.usefixtures("as_written")]


def costs(source, **options):
    facts = pausecomp.compile(source, **options).info()
    return {cost: facts[cost] for cost in COSTS}


@pytest.fixture(scope="module")
def grid():
    """The costs of adder:2 in some of its models with tables of three inputs."""
    models = [{"layout": layout, "radix": radix} for layout in ("wires", "gates", "chain") for radix in (2, 4, 64)]
    return [costs("adder:2", lut=3, **options) for options in [*models, {"layout": "wide"}]]


@pytest.mark.parametrize(
    "budget", [{"layers": 1}, {"pause_tokens": 0, "generated_tokens": 0}, {"bits": 4, "generated_tokens": 0}]
)
def test_no_model_within_the_budget_has_fewer_parameters(grid, budget):
    def fits(point):
        return all(point[cost] <= most for cost, most in budget.items())

    chosen = costs("adder:2", lut=3, budget=budget)
    assert fits(chosen)
    assert chosen["parameters"] <= min(point["parameters"] for point in grid if fits(point))


def test_the_note_gives_options_that_build_the_same_file(tmp_path):
    chosen, named = tmp_path / "chosen.safetensors", tmp_path / "named.safetensors"
    status, _, err = cli.pausecomp("compile mux:4 --budget steps=0,layers=4 -o", chosen)
    (options,) = re.fullmatch(r"note: within the budget, (--.*) \(.*\) has the fewest parameters\n", err).groups()
    assert (status, cli.pausecomp(f"compile mux:4 {options} -o", named).status) == (0, 0)
    assert chosen.read_bytes() == named.read_bytes()


@pytest.mark.parametrize(
    "given",
    [
        {"layout": "wires", "lut": 2},
        {"lut": 5, "radix": 3, "layout": "gates"},
        {"lut": 2, "precision": "fixed:3.2", "rounding": "even", "accumulate": "exact"},
        {"lut": 2, "precision": "float32"},
    ],
    ids=str,
)
def test_options_that_are_given_are_kept(given):
    model = pausecomp.compile("majority:5", budget="width=200", **given)
    assert given.items() <= model.info().items()
    assert pausecomp.check("majority:5", model)


def test_a_budget_is_met_inexactly_only_if_nothing_else_can_be():
    options = {"budget": "layers=2", "precision": "fixed:2.1", "layout": "wires", "lowering": "plain", "lut": 8}
    assert pausecomp.compile("and:3", allow_inexact=True, **options).info()["exact"]
    options = {"budget": "layers=9", "precision": "fixed:2.1", "layout": "gates", "radix": 9, "lut": 2}
    with pytest.raises(InexactError, match="--radix"):
        pausecomp.compile("and:8", **options)
    with pytest.warns(Notice, match="may give wrong answers"):
        assert not pausecomp.compile("and:8", allow_inexact=True, **options).info()["exact"]


def test_a_refusal_names_near_models_that_can_be_built(tmp_path):
    path = tmp_path / "model.safetensors"
    status, out, err = cli.pausecomp("compile adder:3 --lut 3 --budget layers=1,steps=0 -o", path)
    first, *nearest = err.splitlines()
    assert (status, out, path.exists()) == (2, "", False)
    assert "no model fits layers=1,steps=0" in first
    built = []
    for line in nearest:
        options, stated = re.fullmatch(r"  (.*) \((.*)\)", line).groups()
        built.append(json.loads(cli.pausecomp("info adder:3 --json", *shlex.split(options)).out))
        assert dict(budget_of(stated)) == {cost: built[-1][cost] for cost in COSTS}
    assert {(facts["layers"] == 1, facts["generated_tokens"] == 0) for facts in built} == {(True, False), (False, True)}


@pytest.mark.parametrize(
    "command",
    [
        *("info and:3", "tokens and:3", "run and:3 111", "check and:3", "prove and:3", "explain and:3 111"),
        *("decompile and:3 -o out.bench", "dataset and:3 -o out.npz", "export and:3 -o out"),
    ],
)
def test_every_command_that_compiles_takes_a_budget(command, tmp_path, monkeypatch):
    if command.startswith("export"):
        pytest.importorskip("transformers")
    monkeypatch.chdir(tmp_path)
    status, _, err = cli.pausecomp(f"{command} --lut 2 --budget layers=1")
    assert (status, err.count("within the budget, --layout chain --lut 2")) == (0, 1)
    status, _, err = cli.pausecomp(f"{command} --lut 2 --budget width=1")
    assert (status, "no model fits width=1" in err) == (2, True)


def test_a_budget_cannot_change_a_program_or_a_saved_model(tmp_path):
    with pytest.warns(Notice, match="--budget applies only to circuits"):
        pausecomp.compile(DATA / "dyck1.crasp", budget={"layers": 1})
    with pytest.raises(ValueError, match="--budget cannot change a model"):
        pausecomp.check("or:2", pausecomp.compile("or:2"), budget={"layers": 1})


def test_ways_to_write_a_budget():
    expected = (("layers", 20), ("pause_tokens", 0), ("generated_tokens", 7), ("parameters", 2_000_000))
    assert budget_of(" Steps = 7, layers=20,pause-tokens=0,parameters=2e6,") == expected
    assert budget_of({"pauses": 0, "generated_tokens": 7, "layers": "20", "parameters": 2e6}) == expected


@pytest.mark.parametrize(
    ("budget", "message"),
    [
        ("layers", "NAME=N"),
        (20, "NAME=N"),
        ("parameters=1,000", "without commas"),
        ("depth=3", "choose from layers, width, pauses, steps, bits, parameters"),
        ("pauses=1,pause_tokens=2", "twice"),
        ("layers=-1", "0 or more"),
        ({"layers": 1.5}, "whole number"),
        ({"layers": None}, "whole number"),
    ],
)
def test_bad_budgets(budget, message):
    with pytest.raises(ValueError, match=message):
        pausecomp.compile("or:2", budget=budget)


@pytest.mark.parametrize("path", shared("corpus/iscas85/c880.bench"))
def test_a_benchmark_without_any_extra_token(path):
    model = pausecomp.compile(path, lut=4, budget={"pauses": 0, "steps": 0})
    assert model.info()["layout"] == "wide"
    assert pausecomp.check(model, vectors=f"{path}.vectors")
