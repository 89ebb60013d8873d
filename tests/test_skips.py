import subprocess
import sys

from tests.support.paths import ROOT

TESTS = """
import pytest

def test_for_want_of_a_tool():
    pytest.skip("no such program")

@pytest.mark.skip(reason="no cases in a folder ../shared")
def test_without_the_corpus():
    pass
"""


def test_in_ci_an_unexpected_skip_fails(tmp_path):
    (tmp_path / "conftest.py").write_bytes((ROOT / "tests" / "conftest.py").read_bytes())
    (tmp_path / "test_some.py").write_text(TESTS)
    (tmp_path / "test_whole.py").write_text("import pytest\npytest.importorskip('no_such_package')")
    command = [sys.executable, "-m", "pytest", "-q", "--strict-skips", "--continue-on-collection-errors"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed, 1 skipped, 1 error" in done.stdout
    assert "--strict-skips" in (ROOT / ".ci" / "run").read_text()
