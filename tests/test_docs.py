"""The examples of each page run in order, in a folder that holds a copy of data/.

In a `console` block, each `$ pausecomp ...` is followed by its standard output, or by the message that refuses it.
Its exit status is 0, unless the line ends in a comment such as `# exit 1`.
A `python` block is a doctest. A block marked `file=NAME` is saved under that name, and run if it is a test.
"""

import doctest
import re
import runpy
import shutil

import pytest

from tests.support.cli import pausecomp
from tests.support.paths import DATA, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pages
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(DATA, tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names, text = {}, page.read_text(encoding="utf-8")
    for name, block in re.findall(r"(?ms)^```\w+ file=(\S+)\n(.*?)^```", text):
        (tmp_path / name).write_text(block, encoding="utf-8")
    for path in tmp_path.glob("test_*.py"):
        tests = [function for name, function in runpy.run_path(path).items() if name.startswith("test_")]
        assert [test() for test in tests]
    for kind, block in re.findall(r"(?ms)^```(console|python)\n(.*?)^```", text):
        if kind == "python":
            test, report = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0), []
            assert test.examples, f"this block is not a doctest:\n{block}"
            failed, _ = doctest.DocTestRunner(False, False, FLAGS).run(test, out=report.append, clear_globs=False)
            assert not failed, "".join(report)
            names = test.globs
            continue
        for example in re.split(r"(?m)^\$ ", block.replace("\\\n", ""))[1:]:
            command, _, expected = example.partition("\n")
            command, _, stated = command.removeprefix("pausecomp ").partition("  # exit ")
            status, out, err = pausecomp(command)
            assert status == int(stated or 0), f"{command}\n{err}"
            shown = err if status == 2 else out
            assert doctest.OutputChecker().check_output(expected, shown, FLAGS), f"{command}\n{shown}"


@pages
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text))
    paths = re.findall(r"`((?:bench|circuits|data|docs|logic|pausecomp|tests)/[\w./-]*)`", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pages
def test_links_name_a_heading(page):
    def anchors(path):
        headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", path.read_text(encoding="utf-8")))
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = re.findall(r"\]\(([\w./-]*)#([^)\s]+)\)", page.read_text(encoding="utf-8"))
    assert [(name, part) for name, part in links if part not in anchors(page.parent / name if name else page)] == []
