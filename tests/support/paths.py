"""Where the examples and the optional outside corpus are."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "data"
SHARED = ROOT.parent / "shared"


def shared(*patterns, largest=None):
    """Parameters for the files under ../shared that match, or one skipped parameter if there are none."""
    paths = sorted(path for pattern in patterns for path in SHARED.glob(pattern))
    paths = [path for path in paths if largest is None or path.stat().st_size <= largest]
    absent = pytest.param(None, marks=pytest.mark.skip(reason=f"no {patterns[0]} in a folder ../shared"))
    return [pytest.param(path, id=path.name) for path in paths] or [absent]


def vectors(path):
    """The (input, output) strings of the .vectors file beside `path`."""
    lines = Path(f"{path}.vectors").read_text(encoding="utf-8").splitlines()
    return [tuple(line.rsplit(" ", 1)) for line in lines if line.strip()]
