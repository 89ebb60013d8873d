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
from contextlib import contextmanager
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
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` only if the block succeeds."""
    name = name_of(path)
    if name == "-":
        raise InputError("this cannot be written to standard output; name a file")
    try:
        target = Path(name)
        if target.is_dir() or name.endswith(("/", os.sep)):
            raise InputError(f"{path} is a folder; name a file")
        special = target.exists() and not target.is_file()  # /dev/stdout or a pipe, which must not be replaced
        target = target if special else Path(os.path.realpath(target))
        if target.is_symlink():
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        with tempfile.TemporaryDirectory(prefix=".pausecomp-", dir=None if special else target.parent) as folder:
            scratch = Path(folder, Path(path).name)
            yield scratch
            with open(scratch, "r+b") as written:
                if special:
                    with open(target, "wb") as stream:
                        shutil.copyfileobj(written, stream)
                    return
                os.fsync(written.fileno())
            if target.exists():
                scratch.chmod(stat.S_IMODE(target.stat().st_mode))
            scratch.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        remedy = "check that the folder exists, is writable and has room"
        raise InputError(f"{path}: cannot be written ({error.strerror or error}); {remedy}") from None


def write_bytes(path: PathLike, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)
