from hypothesis import given, settings
from hypothesis import strategies as st

import pausecomp
from pausecomp.tools.exporter.coverage import covering
from tests.support.circuits import random_circuit


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.integers(2, 5))
def test_every_step_meets_every_value_of_its_sources(seed, lut):
    model = pausecomp.compile(random_circuit(seed, gates=30), layout="chain", lut=lut)
    sequences, share = covering(model.layout, 10**6)
    assert share == 1 and len(sequences) <= 3 << lut
    for sources in (sorted(set(token.source)) for token in model.tokens()):
        assert not sources or len({tuple(row) for row in sequences[:, sources]}) == 1 << len(sources)
