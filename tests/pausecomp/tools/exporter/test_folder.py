import dataclasses
import json
import re
import sys
from pathlib import Path

import pytest
import torch

import pausecomp
from pausecomp.basics.errors import InputError
from pausecomp.tools.exporter.folder import FILES
from tests.support import cli
from tests.support.paths import DATA, ROOT

pytest.importorskip("transformers")


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_cards_run_without_pausecomp(tmp_path, monkeypatch, capsys):
    names = ("wires", "chain", "wide", "gates --architecture llama", "chain --architecture llama")
    sources = {**dict.fromkeys(names, "ripple-adder:2"), "dyck": DATA / "dyck1_lm.crasp"}
    expected = []
    for name, source in sources.items():
        options = ["--max-length", 40] if name == "dyck" else ["--layout", *name.split()]
        status, out, err = cli.pausecomp("export", source, "-o", tmp_path / name, *options)
        assert (status, err) == (0, "") and "checked in stock transformers" in out
        assert sorted(contents(tmp_path / name)) == sorted(FILES)
        example = re.search(r"tokenizer\('(.*)', ", (tmp_path / name / "README.md").read_text())[1]
        example = re.sub(r"<[^=]*=|>", "", example)  # a Llama's tokens, as bits
        expected.append(pausecomp.evaluate(source, [example])[0].tolist())
    torch.manual_seed(0)
    with monkeypatch.context() as patch:
        for package in ("pausecomp", "circuits", "logic"):
            patch.setitem(sys.modules, package, None)  # importing it fails
        for name in sources:
            patch.chdir(tmp_path / name)
            exec(re.search(r"(?ms)^```python\n(.*?)^```$", Path("README.md").read_text(encoding="utf-8"))[1], {})
    lines = capsys.readouterr().out.splitlines()
    *answers, verdict = lines[: len(sources)]
    words = lines[len(sources) :]
    assert [[bit == "1" for bit in bits] for bits in answers] == expected[:-1] and verdict == str(expected[-1])
    assert words and pausecomp.evaluate(sources["dyck"], [word.strip("'") for word in words]).all()


def test_a_name_stays_text_in_the_card(tmp_path):
    name = "</script><b>[x](y)\n```{name}"
    pausecomp.export(dataclasses.replace(pausecomp.read("or:2"), name=name), tmp_path)
    assert r"# &lt;/script&gt;&lt;b&gt;\[x\](y)\\n\`\`\`{name}" in (tmp_path / "README.md").read_text().splitlines()
    assert json.loads((tmp_path / "pausecomp.json").read_text())["name"] == name


def test_other_files_stay_and_an_earlier_export_is_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    pausecomp.export("or:2", tmp_path)
    first = contents(tmp_path)
    pausecomp.export("and:3", tmp_path)
    assert contents(tmp_path) != first
    pausecomp.export("or:2", tmp_path)
    assert contents(tmp_path) == first and first["notes.txt"] == b"mine"


@pytest.mark.parametrize("name", ["README.md", "config.json", "pausecomp.json"])
def test_a_file_of_the_users_is_never_replaced(name, tmp_path):
    (tmp_path / name).write_text("[]")
    for target in (tmp_path, tmp_path / name, tmp_path / name / "below"):
        with pytest.raises(InputError, match=r"would be lost|not a folder|cannot be written"):
            pausecomp.export("or:2", target)
    assert contents(tmp_path) == {name: b"[]"}


def test_the_model_being_exported_is_never_replaced(tmp_path):
    pausecomp.export("or:2", tmp_path)
    pausecomp.compile("or:2", precision="float32").save(tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="would be lost"):
        pausecomp.export(tmp_path / "model.safetensors", tmp_path)


def test_a_failure_while_moving_in_restores_the_earlier_export(tmp_path, monkeypatch):
    pausecomp.export("or:2", tmp_path)
    before = contents(tmp_path)

    def failing(source, target, replace=Path.replace):
        if source.parts[-2:] == ("new", "tokenizer.json"):
            raise OSError(28, "No space left on device")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(InputError, match="No space left"):
        pausecomp.export("and:3", tmp_path)
    assert contents(tmp_path) == before


def test_without_transformers_it_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    status, _, err = cli.pausecomp("export or:2 -o", tmp_path / "out")
    assert status == 2 and 'pip install ".[hf]"' in err and not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore")
def test_the_transformer_lens_recipe(tmp_path, monkeypatch, capsys):
    pytest.importorskip("transformer_lens")
    monkeypatch.chdir(tmp_path)
    for layout in ("wires", "gates", "chain", "wide"):
        pausecomp.export(DATA / "adder4.bench", f"adder-{layout}", layout=layout, keep_all=True)
    for layout, rotate in (("chain", None), ("gates", 1)):
        options = {"architecture": "llama", "rotate": rotate, "keep_all": True}
        pausecomp.export(DATA / "adder4.bench", f"llama-{layout}", layout=layout, **options)
    pausecomp.export(DATA / "dyck1_lm.crasp", "dyck-hf", keep_all=True, max_length=64)
    (recipe,) = re.findall(r"(?ms)^```py\n(.*?)^```", (ROOT / "docs" / "export.md").read_text(encoding="utf-8"))
    exec(recipe, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"(?m)^print.*  # (.*)", recipe) != []
