"""A kernel gives the same in both of its forms, and is compiled only once that pays."""

import subprocess
import sys
import time
from typing import NamedTuple

import numba
import numpy as np
import pytest

from pausecomp.basics import kernels
from pausecomp.basics.limits import clock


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


def increment(number):
    return number + 1


def overwritten(data):
    return data[: len(data) // 2] + bytes(20) + data[len(data) // 2 + 20 :]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:50], overwritten, None])
def test_a_damaged_or_unwritable_cache_only_costs_a_compilation(suffix, damage, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert kernels.jit(increment)(1) == 2
    (path,) = tmp_path.rglob(f"*.{suffix}")
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:  # a folder can be neither read nor replaced, even by root
        path.unlink()
        path.mkdir()
    first, second = kernels.jit(increment), kernels.jit(increment)
    assert (first(1), second(2)) == (2, 3)
    assert bool(second.stats.cache_hits) == bool(damage)


def test_compiling_uses_up_no_time_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(time, "monotonic", lambda: 100.0 * len(list(tmp_path.rglob("*.nbc"))))
    monkeypatch.setattr("pausecomp.basics.limits._Untimed.seconds", 0.0)
    assert kernels.jit(increment)(1) == 2
    assert (time.monotonic(), clock()) == (100, 0)
