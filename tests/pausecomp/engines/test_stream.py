"""The shortcuts of the streaming engine, against the dense one."""

import pytest
import torch

from pausecomp import engines
from pausecomp.engines import Probe, kernels, stream
from tests.support.compiled import compiled, random_words
from tests.support.programs import random_program


@pytest.mark.parametrize("options", [{}, {"precision": "fixed:9.14"}, {"precision": "fixed:4.5", "rounding": "floor"}])
@pytest.mark.parametrize("positions", [None, [], [40], [33, 2, 17]])
@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
def test_small_chunks_sparse_weights_and_a_partial_last_layer(options, positions, monkeypatch):
    for name, value in (("CHUNK", 1), ("FEWEST_STATES", 14), ("SHORTEST_CHUNK", 7)):
        monkeypatch.setattr(stream, name, value)
    monkeypatch.setattr(kernels, "LARGE", 1)
    monkeypatch.setattr(kernels, "SPARSE", 1)
    program = random_program(4)
    model = compiled(program, allow_inexact=True, **options)
    transformer, tokens = model.transformer, model.tokenize(random_words(program, 3, 40))
    chosen = None if positions is None else torch.tensor(positions, dtype=torch.int64)
    probes = [Probe(transformer.depth, chosen), Probe(transformer.depth, chosen, stage="attention"), Probe(1)]
    sparse, dense = (engines.run(transformer, tokens, probes, (), engine) for engine in ("sparse", "dense"))
    torch.testing.assert_close(sparse, dense, rtol=0, atol=0 if options else 1e-9)
