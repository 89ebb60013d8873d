"""Programs that stand in for ABC, and a machine without any."""

import sys

import pytest

from circuits.synthesis import abc, find_abc

REAL = find_abc()
needs_abc = pytest.mark.skipif(REAL is None, reason="ABC is not installed")


def without_abc(monkeypatch, folder):
    """Only `folder` is on the PATH."""
    monkeypatch.setattr(abc, "find_spec", lambda _: None)
    monkeypatch.setenv("PATH", str(folder))


def stand_in(monkeypatch, folder, body):
    """`body` is Python. It has ABC's `script`, `real()` to run that, and the paths that the script is to `write`."""
    without_abc(monkeypatch, folder)
    program = folder / "abc"
    program.write_text(
        f"#!{sys.executable} -S\n"
        "import os, pathlib, subprocess, sys\n"
        "script = sys.argv[-1]\n"
        "write = [pathlib.Path(part.split()[0].rstrip(';')) for part in script.split('write_blif ')[1:]]\n"
        f"def real(): subprocess.run([{REAL and REAL.program!r}, *sys.argv[1:]])\n"
        f"{body}\n"
    )
    program.chmod(0o755)
