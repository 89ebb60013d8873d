"""Compile Boolean circuits and K_t[#] / C-RASP programs into transformers, run them exactly, and prove them right.

The names in `__all__` are the public API. Each is imported on first use, so that the command line starts without torch.
"""

import sys as _sys
from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from pathlib import Path as _Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from circuits import Circuit, CircuitBuilder
    from circuits.eda import from_pyeda
    from circuits.graphs import from_networkx, to_networkx
    from logic import Program, ProgramBuilder
    from pausecomp.checker import check
    from pausecomp.compiler import compile, load
    from pausecomp.conversion import convert
    from pausecomp.custom import from_tensors
    from pausecomp.datasets import dataset
    from pausecomp.decompiler import decompile
    from pausecomp.explainer import explain
    from pausecomp.exporter import export
    from pausecomp.generation import generate
    from pausecomp.limits import size_limits
    from pausecomp.models.base import Model
    from pausecomp.prover import prove
    from pausecomp.sources import evaluate, parse, read
    from pausecomp.sweeps import sweep

__all__ = [
    "Circuit",
    "CircuitBuilder",
    "Model",
    "Program",
    "ProgramBuilder",
    "check",
    "compile",
    "convert",
    "dataset",
    "decompile",
    "evaluate",
    "explain",
    "export",
    "from_networkx",
    "from_pyeda",
    "from_tensors",
    "generate",
    "load",
    "parse",
    "prove",
    "read",
    "size_limits",
    "sweep",
    "to_networkx",
]

_HOMES = {
    "circuits": ("Circuit", "CircuitBuilder"),
    "circuits.eda": ("from_pyeda",),
    "circuits.graphs": ("from_networkx", "to_networkx"),
    "logic": ("Program", "ProgramBuilder"),
    "pausecomp.checker": ("check",),
    "pausecomp.compiler": ("compile", "load"),
    "pausecomp.conversion": ("convert",),
    "pausecomp.custom": ("from_tensors",),
    "pausecomp.datasets": ("dataset",),
    "pausecomp.decompiler": ("decompile",),
    "pausecomp.generation": ("generate",),
    "pausecomp.explainer": ("explain",),
    "pausecomp.exporter": ("export",),
    "pausecomp.limits": ("size_limits",),
    "pausecomp.models.base": ("Model",),
    "pausecomp.prover": ("prove",),
    "pausecomp.sources": ("evaluate", "parse", "read"),
    "pausecomp.sweeps": ("sweep",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(_import_module(home), name)
            return globals()[name]
    raise AttributeError(f"module 'pausecomp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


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
