"""Puts an export's files into a folder, all of them or none, and leaves whatever else is there alone."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pausecomp.basics.errors import InputError
from pausecomp.basics.files import PathLike

DESCRIPTION, WEIGHTS, CARD = "pausecomp.json", "model.safetensors", "README.md"
FILES = (WEIGHTS, "config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json", CARD, DESCRIPTION)
FORMAT = "pausecomp export"


def check_target(path: PathLike) -> None:
    """Refuse a place where the export would replace anything but an earlier export."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"{path!r:.60} is not a folder's name; name a folder")
    target = Path(path)
    if os.path.lexists(target) and not target.is_dir():
        raise InputError(f"{path} is not a folder; name a new or an empty folder")
    ours = _holds_export(target)
    for name in FILES:
        if os.path.lexists(target / name) and not (ours and (target / name).is_file()):
            raise InputError(
                f"{target / name} is not part of an export, and would be lost; name a new or an empty folder"
            )


@contextmanager
def replacing_files(path: PathLike) -> Iterator[Path]:
    """Yields an empty folder, whose files move to `path` only if the block succeeds."""
    try:
        target = Path(path).resolve()
        nearest = next(folder for folder in (target, *target.parents) if folder.exists())
        with tempfile.TemporaryDirectory(prefix=".pausecomp-", dir=nearest) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new
            check_target(path)
            if target.exists():
                _swap(new, old, target)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                new.rename(target)
    except OSError as error:
        remedy = "check that the folder is writable and has room"
        raise InputError(f"{path}: cannot be written ({error.strerror or error}); {remedy}") from None


def _swap(new: Path, old: Path, target: Path) -> None:
    moves = [(target / name, old / name) for name in FILES if os.path.lexists(target / name)]
    moves += [(new / name, target / name) for name in FILES]
    done = []
    try:
        for source, destination in moves:
            source.replace(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            destination.replace(source)
        raise


def _holds_export(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / DESCRIPTION).read_bytes())["format"] == FORMAT)
    except (OSError, ValueError, TypeError, LookupError):
        return False
