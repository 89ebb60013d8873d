"""A kernel gives the same in both of its forms, and is compiled only once that pays."""

import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np

from pausecomp.basics import kernels


class Pair(NamedTuple):
    given: np.ndarray
    sums: np.ndarray


@kernels.helper
def doubled(array, index):
    return 2 * array[index]


def running_sum(pair, total):
    for index in range(len(pair.given)):
        total += doubled(pair.given, index)
        pair.sums[index] = total
    return total


def test_both_forms_agree():
    summing = kernels.kernel(running_sum)
    for form in (summing.interpreted, summing.compiled):
        pair = Pair(np.array([100, 100, -3], dtype=np.int8), np.zeros(3, dtype=np.int64))
        assert form(pair, np.int8(1)) == 395
        assert pair.sums.tolist() == [201, 401, 395]


def test_small_jobs_are_interpreted_until_they_add_up(monkeypatch):
    monkeypatch.setattr(kernels.Rent, "total", 0)
    summing = kernels.kernel(running_sum)
    forms = [summing.for_job(0.4 * kernels.PRICE) for _ in range(3)]
    assert forms == [summing.interpreted, summing.interpreted, summing.compiled]


def test_a_kernel_compiles_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    assert kernels.kernel(running_sum).compiled(Pair(np.ones(2, dtype=np.int8), np.zeros(2, dtype=np.int64)), 0) == 4


def test_a_cache_left_by_an_earlier_version_does_no_harm(tmp_path):
    for name in ("Before", "Afterwards"):
        (tmp_path / "loop.py").write_text(
            f"import collections\n{name} = Given = collections.namedtuple('{name}', 'n')\ndef f(given): return given.n"
        )
        call = "import loop; from pausecomp.basics.kernels import jit; print(jit(loop.f)(loop.Given(7)))"
        assert subprocess.check_output([sys.executable, "-c", call], cwd=tmp_path, text=True) == "7\n"
