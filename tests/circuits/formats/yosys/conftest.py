import pytest

from circuits.formats.yosys import process
from tests.circuits.formats.tools import needs


@pytest.fixture(autouse=True)
def without_yosys():
    """In this folder it is wanted."""
    if process.find_yosys() is None:
        pytest.skip("neither pyosys nor yosys is installed")


@pytest.fixture(params=["pyosys", pytest.param("program", marks=needs("yosys"))])
def either_yosys(request, monkeypatch):
    if request.param == "pyosys":
        pytest.importorskip("pyosys")
    else:
        monkeypatch.setattr(process, "find_spec", lambda name: None)
    return request.param
