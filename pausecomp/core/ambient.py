"""torch has settings that change what a float operation gives. A model's answer must not depend on them."""

import os
import threading
from typing import Any

import torch

# OpenMP's threads do not survive a fork, and a child that hands them work waits for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))

# torch's settings of float32 precision, each before those that inherit from it. Reading one gives what it inherits, so
# it is known to have a value of its own only if it is still lowered once those before it are not.
_SETTINGS = ("generic", "all"), ("mkldnn", "all"), ("cuda", "all"), ("mkldnn", "matmul"), ("cuda", "matmul")


class _FullPrecision:
    """Holds float32 matrix products at their full precision. The setting is global, so threads share one holder."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._lowered: list[tuple[tuple[str, str], str]] = []

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            for setting in _SETTINGS:
                if (precision := torch._C._get_fp32_precision_getter(*setting)) not in ("none", "ieee"):
                    self._lowered.append((setting, precision))
                    torch._C._set_fp32_precision_setter(*setting, "ieee")

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            while self._lowered and not self._users:
                setting, precision = self._lowered.pop()
                torch._C._set_fp32_precision_setter(*setting, precision)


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
