"""Published benchmarks and quirky files, against outputs from other tools."""

from pathlib import Path

import numpy as np
import pytest

from circuits import evaluate
from circuits.formats import parse, recognise
from pausecomp.basics.errors import InputError
from tests.support.circuits import bits
from tests.support.paths import shared, vectors

pytestmark = pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")


@pytest.mark.parametrize("listing", shared("corpus/*/*.vectors"))
def test_matches_its_vectors(listing):
    path = listing.with_suffix("")
    data = path.read_bytes()
    inputs, outputs = zip(*vectors(path), strict=True)
    assert np.array_equal(evaluate(parse(data, path.name), bits(inputs)), bits(outputs))
    assert recognise(data, "unnamed") == recognise(b"", path.name)


@pytest.mark.parametrize("listing", shared("corpus/*/*.error"))
def test_is_refused_with_its_word(listing: Path):
    with pytest.raises(InputError) as refusal:
        parse(listing.with_suffix("").read_bytes(), "file")
    assert listing.read_text(encoding="utf-8").strip() in str(refusal.value)
