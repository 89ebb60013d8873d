"""A child process keeps to the limits, and ends with its caller, however that ends."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from pausecomp.basics import children
from pausecomp.basics.errors import LimitError
from pausecomp.basics.limits import size_limits, watched

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

CALLER = """
import sys, pathlib
from pausecomp.basics import children, files
with files.scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    children.run(["sh", "-c", "sleep 100 & echo > ../ready; wait"], folder, what="", remedy="")
"""


def shell(script, folder, **options):
    return children.run(["sh", "-c", script], folder, what="the shell", remedy="do less", **options)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGKILL"])
def test_nothing_outlives_the_caller(name, tmp_path):
    os.mkfifo(tmp_path / "ready")
    caller = subprocess.Popen(
        [sys.executable, "-c", CALLER, tmp_path],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    )
    (tmp_path / "ready").read_text()
    descendants = psutil.Process(caller.pid).children(recursive=True)
    assert len(descendants) == 3
    caller.send_signal(getattr(signal, name))
    assert caller.wait() == -getattr(signal, name)
    end = time.monotonic() + 30
    while not all(map(has_ended, descendants)):
        assert time.monotonic() < end
        time.sleep(0.01)
    assert name == "SIGKILL" or os.listdir(tmp_path) == ["ready"]


def test_the_status_and_what_was_printed(tmp_path):
    assert shell("echo out; echo err >&2; exit 3", tmp_path) == (3, "out\nerr\n")
    assert shell("echo out; echo err >&2", tmp_path, output="kept") == (0, "err\n")
    assert (tmp_path / "kept").read_text() == "out\n"
    missing = children.run([str(tmp_path / "missing")], tmp_path, what="", remedy="")
    assert missing.status and "No such file" in missing.said


def test_a_child_that_only_waits_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(children, "_WAITING", 0.05)
    with size_limits(yosys_seconds=1), pytest.raises(LimitError, match="the shell needs more than 1 second; do less"):
        shell("sleep 100", tmp_path)


def test_a_time_limit_stops_a_child(tmp_path):
    def expire():
        raise TimeoutError

    with watched(expire), pytest.raises(TimeoutError):
        shell("sleep 100", tmp_path)
