"""Compile Boolean circuits and K_t[#] / C-RASP programs into transformers, run them exactly, and prove them right.

__init__.pyi lists the public API. Each name is imported on first use, so that the command line starts without torch.
"""

import sys as _sys
from importlib.util import find_spec as _find_spec
from pathlib import Path as _Path

import lazy_loader as _lazy_loader

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)


def _require_own_packages() -> None:
    """`circuits` and `logic` are common names, and a user's file of that name comes first on the path."""
    home = _Path(__file__).resolve().parents[1]
    for package in ("circuits", "logic"):
        spec = _find_spec(package)
        if spec and spec.origin is None:
            # A mere folder of that name wins only against an editable install, and not once our home is on the path.
            _sys.path.append(str(home))
        elif spec and spec.origin and _Path(spec.origin).resolve().parent != home / package:
            raise ImportError(f"{spec.origin} hides the package {package!r} that pausecomp needs; rename it")


_require_own_packages()
