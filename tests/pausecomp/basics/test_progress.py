import io
import sys

import pytest
from tqdm import tqdm

import pausecomp


@pytest.mark.parametrize("terminal", [True, False])
@pytest.mark.parametrize(("engine", "title"), [("sparse", "tracing"), ("dense", "dense attention")])
def test_a_long_run_shows_its_progress_on_a_terminal_only(engine, title, terminal, monkeypatch):
    stream, start = io.StringIO(), tqdm.__init__
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(tqdm, "__init__", lambda bar, **given: start(bar, **given | {"delay": 0, "mininterval": 0}))
    pausecomp.compile("equal:2").run("0000", engine)
    assert (title in stream.getvalue(), "100%" in stream.getvalue()) == (terminal, terminal)
