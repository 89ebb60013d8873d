"""The traced engine: extract the model's circuit once, then evaluate that, bit-parallel."""

from weakref import WeakKeyDictionary

from circuits import Circuit, evaluate
from pausecomp.decompiler.circuit import extract
from pausecomp.engines.events.structure import fingerprint
from pausecomp.models.circuit import CircuitModel
from pausecomp.sources.ports import Bits

_cache: WeakKeyDictionary[CircuitModel, tuple[object, Circuit]] = WeakKeyDictionary()


def run(model: CircuitModel, inputs: Bits) -> Bits:
    key = fingerprint(model.transformer)
    if model not in _cache or _cache[model][0] != key:
        _cache[model] = key, extract(model)
    return evaluate(_cache[model][1], inputs)
