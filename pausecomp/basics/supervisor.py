"""Run as a program: `supervisor.py SECONDS BYTES COMMAND...` runs a command under those limits, where 0 sets none.

Standard input is a pipe that only the parent holds. It closes when the parent ends, even by a kill, and then this
process ends the command and all that the command has started. This file imports nothing of ours, to start quickly.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

SIGNALLED = 128  # as in a shell, a command that a signal has ended gets this status plus the signal's number


def _limit(seconds: int, memory: int) -> None:
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for kind, most in ((resource.RLIMIT_CPU, seconds), (resource.RLIMIT_AS, memory), (resource.RLIMIT_FSIZE, memory)):
        with suppress(ValueError, OverflowError, OSError):  # the system's own is lower, or it has no such limit
            if most:
                resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))


def _end_with_the_parent(command: subprocess.Popen[bytes]) -> None:
    os.read(0, 1)
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    command.kill()


def main(seconds: str, memory: str, *arguments: str) -> int:
    limit = None if sys.platform == "win32" else lambda: _limit(int(seconds), int(memory))
    try:
        command = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, preexec_fn=limit)
    except OSError as error:
        sys.exit(f"{arguments[0]}: {error.strerror}")
    threading.Thread(target=_end_with_the_parent, args=[command], daemon=True).start()
    status = command.wait()
    return SIGNALLED - status if status < 0 else status


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
