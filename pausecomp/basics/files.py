"""Reading files within the size limit, and writing them whole or not at all, never over a file of another kind."""

import errno
import gzip
import io
import os
import re
import shutil
import signal
import stat
import sys
import tempfile
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from pausecomp.basics.decoding import decode
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit, current

PathLike = str | os.PathLike[str]

# Models and pages may have any name, so they are known by how they begin. Every other output has to end as its kind.
_OPENINGS = {"model": re.compile(rb'....\0\0\0\0\{"', re.DOTALL), "page": re.compile(rb"<!doctype html", re.IGNORECASE)}
_ENDINGS = {"model": (".safetensors",), "page": (".html", ".htm")}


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


def check_output(path: PathLike, reads: Iterable[object] = ()) -> None:
    """Refuse, before the work, a file that cannot be written or that is being read. `reads` may hold anything."""
    name = name_of(path)
    if name == "-":
        raise InputError("this cannot be written to standard output; name a file")
    if os.path.isdir(name) or name.endswith(("/", os.sep)):
        raise InputError(f"{name} is a folder; name a file")
    parent = os.path.dirname(os.path.realpath(name))
    if not _is_stream(name) and not (os.path.isdir(parent) and os.access(parent, os.W_OK)):
        raise InputError(f"{name}: cannot be written; name a file in a folder that exists and is writable")
    if os.path.isfile(name) and any(os.path.samefile(name, read) for read in _files_among(reads)):
        raise InputError(f"{name} is one of the files being read, and would be lost; name another file")


def _files_among(things: Iterable[object]) -> Iterator[PathLike]:
    for thing in things:
        if isinstance(thing, list | tuple):
            yield from _files_among(thing)
        elif isinstance(thing, str | os.PathLike) and os.path.isfile(name := "/dev/stdin" if thing == "-" else thing):
            yield name
        elif isinstance(thing, str | os.PathLike) and os.path.isdir(thing):  # as given to --library
            yield from filter(Path.is_file, [*Path(thing).glob("*.v"), *Path(thing).glob("*.sv")])


def kind_by_content(path: PathLike) -> str | None:
    """`model` or `page`, if the file begins as one."""
    with open(path, "rb") as file:
        start = file.read(16)
    return next((kind for kind, opening in _OPENINGS.items() if opening.match(start)), None)


def _check_same_kind(new: Path, old: Path, name: str) -> None:
    """An output replaces only an empty file, or what could be an earlier output."""
    if not old.exists() or not old.stat().st_size:
        return
    kind, held = kind_by_content(new), kind_by_content(old)
    endings = _ENDINGS[kind] if kind else (new.suffix.lower(),)
    if held != kind if held else old.suffix.lower() not in endings:
        other = f"is a {held}" if held else f"is not a {kind}" if kind else f"is a link to {old}"
        raise InputError(f"{name} {other}, and would be lost; name another file, or delete it first")


class _Terminated(BaseException):
    """SIGTERM has arrived."""


@contextmanager
def scratch_folder(within: Path | None = None) -> Iterator[Path]:
    """A temporary folder. SIGTERM would end Python on the spot, so here it unwinds the block and removes that first."""

    def unwind(*_: object) -> None:
        raise _Terminated

    is_main = threading.current_thread() is threading.main_thread()
    handles = is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL  # or else the caller does
    try:
        with ExitStack() as stack:
            if handles:
                stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, unwind))
            yield Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".pausecomp-", dir=within)))
    except _Terminated:
        if handles:
            signal.raise_signal(signal.SIGTERM)
        raise


@contextmanager
def replacing(path: PathLike, *, folder: bool = False) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` only if the block succeeds.

    With `folder` it is an empty folder, whose files go into `path`, all of them or none. Other files there stay.
    """
    name = name_of(path)
    if not folder:
        check_output(name)
    try:
        target = Path(os.path.realpath(name))
        if target.is_symlink():
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        near = next(place for place in (target, *target.parents) if place.exists()) if folder else target.parent
        with scratch_folder(None if _is_stream(name) else near) as room:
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
                _check_same_kind(scratch, target, name)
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
