import pytest

from circuits.formats import rtl, yosys
from circuits.formats.rtl.child import Job
from tests.circuits.formats.tools import needs


@pytest.fixture(autouse=True)
def without_a_child(monkeypatch):
    """RTL is read in this process, which saves starting one. rtl/test_child.py overrides this."""
    monkeypatch.setattr(rtl, "_in_child", Job.answer)


@pytest.fixture(params=["pyosys", pytest.param("program", marks=needs("yosys"))])
def either_yosys(request, monkeypatch):
    if request.param == "pyosys":
        pytest.importorskip("pyosys")
    else:
        monkeypatch.setattr(yosys, "find_spec", lambda name: None)
    return request.param
