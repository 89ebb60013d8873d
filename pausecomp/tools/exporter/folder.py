"""The files of an export, and the places that may take them."""

import json
import os
from contextlib import suppress
from pathlib import Path

from pausecomp.basics.errors import InputError
from pausecomp.basics.files import PathLike, check_output
from pausecomp.models.prompts import DESCRIPTION, FORMAT, GGUF_KEY, is_gguf

WEIGHTS, CARD = "model.safetensors", "README.md"
FILES = (WEIGHTS, "config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json", CARD, DESCRIPTION)


def check_target(path: PathLike) -> None:
    """Refuse a place where the export would replace anything but an earlier export."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"{path!r:.60} is not a folder's name; name a folder")
    if is_gguf(path):
        _check_gguf(path)
        return
    target = Path(path)
    if os.path.lexists(target) and not target.is_dir():
        raise InputError(f"{path} is not a folder; name a new or an empty folder")
    ours = _holds_export(target)
    for name in FILES:
        if os.path.lexists(target / name) and not (ours and (target / name).is_file()):
            raise InputError(
                f"{target / name} is not part of an export, and would be lost; name a new or an empty folder"
            )


def _check_gguf(path: PathLike) -> None:
    """Ours name pausecomp in their first bytes. Any other is somebody's model."""
    check_output(path)
    if os.path.isfile(path) and os.path.getsize(path):
        with suppress(OSError), open(path, "rb") as file:
            if GGUF_KEY.encode() in file.read(256):
                return
        raise InputError(f"{path} is not an export, and would be lost; name another file, or delete it first")


def _holds_export(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / DESCRIPTION).read_bytes())["format"] == FORMAT)
    except (OSError, ValueError, TypeError, LookupError):
        return False
