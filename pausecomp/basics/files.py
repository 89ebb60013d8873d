"""Reading files within the size limit, and writing them whole or not at all."""

import errno
import gzip
import io
import os
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from pausecomp.basics.decoding import decode
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit, current

PathLike = str | os.PathLike[str]


def name_of(path: PathLike) -> str:
    """The path as text. Anything else is refused: `open` would take a number for a descriptor, and close it."""
    name = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(name, str) or not name or "\0" in name:
        raise InputError(f"{path!r:.60} is not a path; give the name of a file")
    return name


def read_bytes(path: PathLike) -> bytes:
    """A file's content, decompressed if it is gzip. `-` is standard input."""
    try:
        if name_of(path) == "-":
            data = _read_within_limit(sys.stdin.buffer, "standard input")
        else:
            check_limit("bytes", os.stat(path).st_size, f"{path}: reading this file")
            with open(path, "rb") as file:
                data = _read_within_limit(file, path)
        if data.startswith(b"\x1f\x8b"):
            data = _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(data)), path)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip data is truncated or damaged ({error}); compress the file again") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    return data


def read_text(path: PathLike) -> str:
    return decode(read_bytes(path), os.fspath(path))


def _read_within_limit(file: BinaryIO | gzip.GzipFile, name: PathLike) -> bytes:
    blocks, size = [], 0
    while block := file.read(min(1 << 24, current().bytes + 1)):
        size += len(block)
        check_limit("bytes", size, f"{name}: reading even the start of this")
        blocks.append(block)
    return b"".join(blocks)


@contextmanager
def replacing(path: PathLike, *, folder: bool = False) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` only if the block succeeds.

    With `folder` it is an empty folder, whose files go into `path`, all of them or none. Other files there stay.
    """
    name = name_of(path)
    if name == "-" and not folder:
        raise InputError("this cannot be written to standard output; name a file")
    try:
        if not folder and (os.path.isdir(name) or name.endswith(("/", os.sep))):
            raise InputError(f"{path} is a folder; name a file")
        target = Path(os.path.realpath(name))
        if target.is_symlink():
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        near = next(place for place in (target, *target.parents) if place.exists()) if folder else target.parent
        with tempfile.TemporaryDirectory(prefix=".pausecomp-", dir=None if _is_stream(name) else near) as room:
            scratch = Path(room, "new" if folder else Path(name).name)
            if folder:
                scratch.mkdir()
            yield scratch
            if folder:
                _move_files(scratch, target)
            elif _is_stream(name):
                with open(scratch, "rb") as written, open(name, "wb") as stream:
                    shutil.copyfileobj(written, stream)
            else:
                _move_file(scratch, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        remedy = "check that the folder exists, is writable and has room"
        raise InputError(f"{path}: cannot be written ({error.strerror or error}); {remedy}") from None


def _is_stream(name: str) -> bool:
    """/dev/stdout or a pipe, which is written to and must not be replaced."""
    return os.path.exists(name) and not os.path.isfile(name) and not os.path.isdir(name)


def _move_file(new: Path, target: Path) -> None:
    with open(new, "r+b") as written:
        os.fsync(written.fileno())
    if target.exists():
        new.chmod(stat.S_IMODE(target.stat().st_mode))
    new.replace(target)


def _move_files(new: Path, target: Path) -> None:
    names = sorted(os.listdir(new))
    moves = [(target / name, new.with_name(f"old {name}")) for name in names if os.path.lexists(target / name)]
    moves += [(new / name, target / name) for name in names] if target.exists() else [(new, target)]
    target.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as undo:
        for source, destination in moves:
            source.replace(destination)
            undo.callback(destination.replace, source)
        undo.pop_all()


def write_bytes(path: PathLike, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)
