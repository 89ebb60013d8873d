import pytest

from circuits.formats.yosys import process


@pytest.fixture(autouse=True)
def without_yosys(monkeypatch):
    """Our own readers must do without it. The tests in yosys/ override this."""
    monkeypatch.setattr(process, "find_yosys", lambda: None)
