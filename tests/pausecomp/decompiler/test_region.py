"""The simplex method against Fourier–Motzkin elimination."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pausecomp.decompiler.program import region as module
from pausecomp.decompiler.program.region import Region

COUNTS = 3
ROWS = st.lists(st.lists(st.integers(-4, 4), min_size=COUNTS + 1, max_size=COUNTS + 1), min_size=1, max_size=6)


def solvable(rows):
    """Whether constant + Σ coefficient × count ≥ 0 holds in every row for some rational counts of 0 or more."""
    rows = [*rows, *np.eye(COUNTS + 1, dtype=int)[1:].tolist()]
    for k in range(1, COUNTS + 1):
        lower, upper = [row for row in rows if row[k] > 0], [row for row in rows if row[k] < 0]
        joined = [[a[k] * y - b[k] * x for x, y in zip(a, b, strict=True)] for a in lower for b in upper]
        rows = [row for row in rows if not row[k]] + joined
    return all(row[0] >= 0 for row in rows)


@pytest.mark.parametrize("greedy_pivots", [0, module.GREEDY_PIVOTS])
@pytest.mark.parametrize("factor", [1, 2**14 + 1, 2**58 + 1])
@given(rows=ROWS)
def test_a_region_is_empty_only_if_there_is_no_solution(rows, factor, greedy_pivots):
    table = np.array(rows, np.int64).T * factor
    region = Region.of(table[0].astype(object), table[1:])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "GREEDY_PIVOTS", greedy_pivots)
        for form in range(len(rows)):
            region = region.require({form: 1}, 0)
            assert (region is not None) == solvable(rows[: form + 1])
            if region is None:
                break
            assert all(region.witness(earlier) >= 0 for earlier in range(form + 1))
