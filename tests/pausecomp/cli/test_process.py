"""What only a real process shows: imports, signals and closed or full streams."""

import os
import shlex
import signal
import subprocess
import sys

import pytest

import pausecomp
from pausecomp import cli
from tests.support.paths import DATA

COMMAND = [sys.executable, "-m", "pausecomp"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and devices")


def python(code, folder):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


def test_help_and_conversion_do_not_import_torch(tmp_path):
    commands = [["--help"], *([name, "--help"] for name in cli.COMMANDS), ["convert", str(DATA / "adder4.bench")]]
    code = f"import sys; from pausecomp.cli import main; sys.exit(any(map(main, {commands})) or 'torch' in sys.modules)"
    assert python(code, tmp_path).returncode == 0


def test_a_users_module_that_hides_ours_is_named_and_a_mere_folder_does_no_harm(tmp_path):
    (tmp_path / "circuits").mkdir()
    assert python("import pausecomp; pausecomp.CircuitBuilder()", tmp_path).returncode == 0
    (tmp_path / "logic.py").write_text("")
    assert "logic.py hides the package 'logic'" in python("import pausecomp", tmp_path).stderr


def test_every_public_name_is_a_function_or_a_class():
    assert all(callable(getattr(pausecomp, name)) for name in pausecomp.__all__)


@posix
def test_a_closed_pipe_ends_quietly():
    process = subprocess.Popen([*COMMAND, "convert", "adder:100"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", cli.PIPE_CLOSED)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_under_standard_output():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, "families"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "pausecomp: No space left on device\n")


@posix
def test_ctrl_c(tmp_path):
    os.mkfifo(tmp_path / "slow.bench")
    process = subprocess.Popen(
        [*COMMAND, "convert", "slow.bench", "-o", "out.v"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    )
    with open(tmp_path / "slow.bench", "w"):  # this returns once the command is reading
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"interrupted\n", cli.INTERRUPTED)
    assert os.listdir(tmp_path) == ["slow.bench"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("command", "status"),
    [("convert counter3.bench >&- 2>/dev/full", 0), ("convert - <&- 2>/dev/full", 2)],
)
def test_closed_streams_and_a_full_standard_error_leave_the_status_alone(command, status):
    assert subprocess.run(f"{shlex.join(COMMAND)} {command}", shell=True, cwd=DATA).returncode == status
