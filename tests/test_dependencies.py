"""A library that arrives only with another one may be gone after that one's next release."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.support.paths import ROOT

OURS = ("circuits", "logic", "pausecomp")


def imported():
    for path in (path for package in OURS for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines]
    declared = {re.match(r"[\w-]+", line)[0].lower() for line in project["dependencies"] + extras}
    libraries = {name.partition(".")[0] for name in imported()} - {*OURS, *sys.stdlib_module_names}
    providers = packages_distributions()
    undeclared = {
        library
        for library in libraries & providers.keys()
        if declared.isdisjoint(name.lower().replace("_", "-") for name in providers[library])
    }
    assert "llvmlite" in libraries and not undeclared
