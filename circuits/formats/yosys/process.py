"""Run Yosys under the limits. It sees users' files only as copies under names of ours, so none is ever in a script."""

import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from circuits.formats.source import SourceFile
from pausecomp.basics.errors import InputError, LimitError
from pausecomp.basics.limits import check_limit, current
from pausecomp.basics.text import printable

_CHILD = Path(__file__).with_name("child.py")
_ERROR = re.compile(r"^(?:(.*?):([0-9]+)[-.0-9]*: )?ERROR: (.*)", re.MULTILINE)
_LINE_IN_TEXT = re.compile(r" in line ([0-9]+)")  # as the readers of BLIF and Liberty put it
_OUT_OF_MEMORY = re.compile(r"bad_alloc|MemoryError|allocate memory|failed to map segment|out of memory")
_WAITING = 5  # a child that waits, as on a pipe, uses no processor time, so it gets this multiple on the clock
_BYTES_PER_JSON_BYTE = 8  # what Python's objects take


class YosysError(InputError):
    """Yosys refused a file."""

    line = 0


def find_yosys() -> str | None:
    """The path of the program, which is empty if pyosys serves."""
    return "" if find_spec("pyosys") else shutil.which("yosys")


@contextmanager
def session(source: SourceFile, reason: str) -> Iterator["Yosys"]:
    if (program := find_yosys()) is None:
        raise InputError(
            f'{reason}, or let Yosys read it: in a clone of pausecomp, run pip install ".[hdl]", or put yosys on the PATH'
        )
    with tempfile.TemporaryDirectory(prefix="pausecomp-") as folder:
        yield Yosys(source, Path(folder).resolve(), program and str(Path(program).absolute()))


class Yosys:
    def __init__(self, source: SourceFile, scratch: Path, program: str) -> None:
        self.source, self._scratch, self._program = source, scratch, program
        self.version = "Yosys"
        self._originals: dict[str, str] = {}

    def stage(self, text: str, original: str = "") -> str:
        """Write a file for a script to read, and give its name there."""
        name = f"pausecomp-{len(self._originals)}.in"
        (self._scratch / name).write_text(text, encoding="utf-8", errors="replace", newline="\n")
        self._originals[name] = original or self.source.filename
        return name

    def stage_verilog(self, text: str, original: str) -> str:
        """Likewise, but Yosys takes the copy to be in the original's folder, for `include and $readmemh."""
        folder = f"pausecomp-{len(self._originals)}.folder"
        (self._scratch / folder).symlink_to(Path(original).absolute().parent, target_is_directory=True)
        self._originals |= {f"{folder}/?": original, f"{folder}/": original.removesuffix(Path(original).name)}
        return f"-I{folder} " + self.stage(f'`file_push "{folder}/?"\n{text}\n`file_pop\n', original)

    def result(self, name: str) -> str:
        path = self._scratch / name
        check_limit("yosys_bytes", _BYTES_PER_JSON_BYTE * path.stat().st_size, f"{self.source.filename}: the design")
        return path.read_text(encoding="utf-8", errors="replace")

    def restored(self, text: str) -> str:
        """A text of Yosys's, with the users' names for their files."""
        return re.sub("|".join(map(re.escape, self._originals)), lambda path: self._originals[path[0]], text)

    def run(self, commands: Sequence[str]) -> None:
        limits, script = current(), self._scratch / "script.ys"
        script.write_text("\n".join([*commands, ""]), encoding="utf-8")
        arguments = [str(_CHILD), str(limits.yosys_seconds), str(limits.yosys_bytes), script.name, self._program]
        with open(self._scratch / "errors", "w+", encoding="utf-8", errors="replace") as errors:
            try:
                status = subprocess.run(
                    [sys.executable, "-P", *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=errors,
                    cwd=self._scratch,
                    timeout=min(_WAITING * limits.yosys_seconds, 10**6),
                ).returncode
            except subprocess.TimeoutExpired:
                raise self._over("yosys_seconds", "seconds") from None
            if status:
                errors.seek(0)
                raise self._failure(status, errors.read(1 << 20))

    def _failure(self, status: int, said: str) -> InputError:
        if status == -getattr(signal, "SIGXCPU", 0):
            return self._over("yosys_seconds", "seconds")
        if _OUT_OF_MEMORY.search(said) or status == -getattr(signal, "SIGXFSZ", 0):
            return self._over("yosys_bytes", "bytes")
        filename, line, message = self.source.filename, "", f"stopped with status {status} {said.strip()[-200:]}"
        if error := _ERROR.search(said):
            filename, line, message = self.restored(error[1] or "") or filename, error[2], error[3]
            line = line or next(iter(_LINE_IN_TEXT.findall(message)), "")
        message = printable(self.restored(message.strip().rstrip(".!"))[:500].replace("`\\", "'").replace("`", "'"))
        remedy = "give its file with --library" if "is not part of the design" in message else "correct the design"
        failure = YosysError(f"{SourceFile(filename).place(int(line or 0))}: {message} (says Yosys); {remedy}")
        failure.line = int(line or 0)
        return failure

    def _over(self, limit: str, unit: str) -> LimitError:
        return LimitError(
            f"{self.source.filename}: Yosys needs more than {getattr(current(), limit):,} {unit}; "
            f"look for a loop without end or a huge width, or raise that with --limit {limit}=N"
        )
