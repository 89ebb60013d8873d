"""Designs as engineers have them, against outputs from other tools: from the file to a proved transformer."""

import shlex
from pathlib import Path

import pytest

from circuits.formats.yosys import find_yosys
from tests.support.cli import pausecomp
from tests.support.paths import shared

KINDS = ("v", "blif", "json", "bench", "txt", "eqn", "truth")


@pytest.mark.skipif(find_yosys() is None, reason="neither pyosys nor yosys is installed")
@pytest.mark.parametrize("listing", shared(*(f"cases/*.{kind}.vectors" for kind in KINDS)))
def test_a_case_matches_its_vectors_and_is_proved(listing, monkeypatch):
    monkeypatch.chdir(listing.parent)
    options = Path(f"{listing.stem}.options")
    source = [listing.stem, *shlex.split(options.read_text(encoding="utf-8") if options.exists() else "")]
    checked = pausecomp("check --vectors", listing, *source)
    assert checked.status == 0, checked
    assert pausecomp("prove", *source).out.startswith("proved")
