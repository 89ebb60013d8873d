"""torch has settings that change what a float operation gives. A model's answer must not depend on them."""

import threading
from typing import Any

import torch


class _FullPrecision:
    """Holds float32 matrix products at their full precision. The setting is global, so threads share one holder."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._backends: list[Any] = [torch.backends.mkldnn.matmul, torch.backends.cuda.matmul]  # type: ignore[attr-defined]
        self._lowered: list[tuple[Any, str]] = []

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            for backend in self._backends:
                if backend.fp32_precision not in ("none", "ieee"):
                    self._lowered.append((backend, backend.fp32_precision))
                    backend.fp32_precision = "ieee"

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            while self._lowered and not self._users:
                backend, precision = self._lowered.pop()
                backend.fp32_precision = precision


_FULL_PRECISION = _FullPrecision()


class plain_torch:
    """Within this block, operations on the device round as their types say."""

    def __init__(self, device: torch.device) -> None:
        casts = torch.amp.is_autocast_available(kind := device.type) and torch.is_autocast_enabled(kind)
        self._no_autocast = torch.autocast(kind, enabled=False) if casts else None

    def __enter__(self) -> None:
        _FULL_PRECISION.__enter__()
        if self._no_autocast:
            self._no_autocast.__enter__()

    def __exit__(self, *error: Any) -> None:
        if self._no_autocast:
            self._no_autocast.__exit__(*error)
        _FULL_PRECISION.__exit__()
