"""What the engines remember about a transformer, for as long as none of its weights changes.

torch's version counters miss edits through `.data` or NumPy, so every run hashes the weights. XXH3 does that faster
than a kept copy can be compared, and takes no memory.
"""

import threading
from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from xxhash import xxh3_128_digest

from pausecomp.core.transformer import Head, Transformer

T = TypeVar("T")
_SETTINGS = ("arithmetic", "channels", "tokens", "periodic", "repeats", "pause", "decodes", "turn")
_TENSOR_FACTS: tuple[Callable[..., Any], ...] = Tensor.data_ptr, Tensor.size, Tensor.stride, attrgetter("dtype")


class Snapshot:
    """Whatever is remembered here must not refer to the transformer, which would then never be freed."""

    def __init__(self, transformer: Transformer) -> None:
        transformer.validate()
        self._outline, tensors = _outline(transformer)
        # A view follows every edit, and keeps the tensor's address from being used again.
        self._views = [_bytes(tensor) if tensor.is_cpu and tensor.is_contiguous() else None for tensor in tensors]
        self._hashes = self._hashed(tensors)
        self._remembered: dict[Hashable, Any] = {}
        self.lock = threading.RLock()

    def matches(self, transformer: Transformer) -> bool:
        outline, tensors = _outline(transformer)
        return outline == self._outline and self._hashed(tensors) == self._hashes

    def _hashed(self, tensors: list[Tensor]) -> list[bytes]:
        return [xxh3_128_digest(view or _bytes(tensor)) for view, tensor in zip(self._views, tensors, strict=True)]

    def remember(self, key: Hashable, work_out: Callable[[], T]) -> T:
        if key not in self._remembered:
            with self.lock:
                if key not in self._remembered:
                    self._remembered[key] = work_out()
        return self._remembered[key]


_snapshots: WeakKeyDictionary[Transformer, Snapshot] = WeakKeyDictionary()


def snapshot(transformer: Transformer) -> Snapshot:
    """The transformer as it is now. It is validated whenever it has changed."""
    found = _snapshots.get(transformer)
    if found is None or not found.matches(transformer):
        _snapshots.pop(transformer, None)
        found = _snapshots[transformer] = Snapshot(transformer)
    return found


def _outline(transformer: Transformer) -> tuple[list[Any], list[Tensor]]:
    """Everything but the tensors' entries, and the tensors. `nn.Module`'s iterators cost more than a small run."""
    outline: list[Any] = [getattr(transformer, name) for name in _SETTINGS]
    tensors: list[Any] = [*transformer._buffers.values()]
    modules: list[nn.Module | Any] = [transformer]
    for module in modules:
        members = vars(module)
        modules += members["_modules"].values()
        tensors += members["_parameters"].values()
        outline += len(modules), len(tensors)
    outline += [(head.offset, head.window) for head in modules if isinstance(head, Head)]
    tensors = [tensor for tensor in tensors if tensor is not None]
    return outline + [list(map(fact, tensors)) for fact in _TENSOR_FACTS], tensors


def _bytes(tensor: Tensor) -> memoryview:
    flat = tensor.detach().cpu().contiguous().view(-1)
    return flat.view(torch.uint8).numpy().data if len(flat) else memoryview(b"")
