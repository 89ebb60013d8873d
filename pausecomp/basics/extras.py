"""Optional dependencies, imported on use."""

import importlib
from types import ModuleType

from pausecomp.basics.errors import InputError


def require(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        remedy = f'in a clone of pausecomp, run pip install ".[{extra}]"'
        raise InputError(f"{purpose} needs {module}, which did not import ({error}); {remedy}") from None
