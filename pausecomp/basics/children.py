"""Other programs, such as Yosys and ABC, in child processes that never outlive their caller."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from pausecomp.basics import supervisor
from pausecomp.basics.errors import LimitError
from pausecomp.basics.limits import checkpoint, current
from pausecomp.basics.progress import progress_bar
from pausecomp.basics.text import counted

_OUT_OF_MEMORY = re.compile(
    r"bad_alloc|(?:malloc|strdup)\(\) failed|MemoryError|allocate memory|failed to map segment|out of memory"
    r"|can't start new thread"
)
_WAITING = 5  # a child that waits, as on a pipe, uses no processor time, so it gets this multiple on the clock
_MOST_SAID = 1 << 20  # bytes


class Outcome(NamedTuple):
    status: int
    said: str


@contextmanager
def started(
    command: Sequence[str], *, seconds: int = 0, memory: int = 0, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """A command that runs until the block ends at the latest. The `options` are Popen's, and a limit of 0 is none."""
    supervised = [sys.executable, "-I", "-S", supervisor.__file__, str(seconds), str(memory), *command]
    # Leaving this block closes the pipe and waits. In a session of its own, the child does not see a terminal's Ctrl-C.
    with subprocess.Popen(supervised, stdin=subprocess.PIPE, start_new_session=True, **options) as child:
        try:
            yield child
        finally:
            if sys.platform != "win32" and child.poll() is None:  # a fork of this process may hold the pipe open
                with suppress(OSError):
                    os.killpg(child.pid, signal.SIGKILL)


def run(command: Sequence[str], folder: Path, *, what: str, remedy: str, output: str | None = None) -> Outcome:
    """Run a command in a folder, under the limits `yosys_seconds` and `yosys_bytes`, and under any time limit.

    What it prints is returned, but for its standard output if that is to go to the file `output`. Where it passes a
    limit, the message says that `what` needs more, and offers the `remedy`.
    """
    seconds, memory = current().yosys_seconds, current().yosys_bytes

    def over(limit: str, amount: str) -> LimitError:
        raising = f"raise the limit on every child process, not only Yosys, with --limit {limit}=N"
        return LimitError(f"{what} needs more than {amount}; {remedy}, or {raising}")

    too_long, end = over("yosys_seconds", counted(seconds, "second")), time.monotonic() + _WAITING * seconds
    with tempfile.TemporaryFile(dir=folder) as log, open(folder / (output or os.devnull), "wb") as file:
        streams = {"stdout": file if output else log, "stderr": log}
        with (
            started(command, seconds=seconds, memory=memory, cwd=folder, **streams) as child,
            progress_bar(what, "", None, clock_only=True) as tick,
        ):
            while child.returncode is None:
                checkpoint()
                tick(0)
                if time.monotonic() > end:
                    raise too_long
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.01)
        log.seek(0)
        status, said = child.returncode, log.read(_MOST_SAID).decode(errors="replace")
    if _ended_by("SIGXCPU", status):
        raise too_long
    if _ended_by("SIGXFSZ", status) or (status and _OUT_OF_MEMORY.search(said)):
        raise over("yosys_bytes", f"{memory:,} bytes")
    return Outcome(status, said)


def _ended_by(name: str, status: int) -> bool:
    return hasattr(signal, name) and status == supervisor.SIGNALLED + getattr(signal, name)
