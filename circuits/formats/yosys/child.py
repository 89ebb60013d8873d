"""Run as a program: `child.py SECONDS BYTES SCRIPT [YOSYS]` takes on the limits, then runs a Yosys script."""

import os
import sys
from contextlib import suppress


def main(seconds: str, memory: str, script: str, program: str = "") -> None:
    with suppress(ImportError):
        import resource

        limits = {"RLIMIT_CPU": seconds, "RLIMIT_AS": memory, "RLIMIT_FSIZE": memory, "RLIMIT_CORE": "0"}
        for name, value in limits.items():
            with suppress(ValueError, OverflowError, OSError):  # the system's own is lower, or it has no such limit
                resource.setrlimit(
                    getattr(resource, name), (int(value), resource.getrlimit(getattr(resource, name))[1])
                )
    if program:
        os.execv(program, [program, "-q", "-q", "-s", script])
    from pyosys import libyosys

    libyosys.run_pass(f"script {script}")


if __name__ == "__main__":
    main(*sys.argv[1:])
