"""Optional dependencies, imported on use."""

import importlib
from types import ModuleType

from pausecomp.errors import InputError


def require(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'{purpose} needs {module}, which did not import ({error}); in a clone of pausecomp, run pip install ".[{extra}]"'
        ) from None
