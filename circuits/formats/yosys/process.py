"""Run Yosys under the limits. It sees users' files only as copies under names of ours, so none is ever in a script."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from circuits.formats.source import SourceFile
from pausecomp.basics import children, files
from pausecomp.basics.errors import InputError
from pausecomp.basics.limits import check_limit
from pausecomp.basics.text import printable

_SCRIPT = "script.ys"
_PYOSYS = f"from pyosys import libyosys; libyosys.run_pass('script {_SCRIPT}')"
_ERROR = re.compile(r"^(.*?)ERROR:(.*)", re.MULTILINE)
_PLACE = re.compile(r"(pausecomp-[0-9]+\.folder/[^:]*):([0-9]+)")
_NAME = re.compile(r"[`(]\\?([^\s`'()]+)[')]")
_LINE_IN_TEXT = re.compile(r" in line ([0-9]+)")  # as the readers of BLIF and Liberty put it
# A character beyond ASCII in JSON: as Yosys writes its bytes, or as others write it. Yosys reads neither.
_ESCAPE = re.compile(r"\\\\|((?:\\uFFFFFF[0-9A-F]{2})+)|((?:\\u(?!00[0-7])[0-9A-Fa-f]{4})+)")
_REMEDIES = {
    "not part of the design": "give its file with --library",
    "unknown module": "give its file with --library",
    "failed to open file": "give its absolute path",
    "internal cell": "have Yosys run synth before it writes the file",
    "System task": "choose the design with --top, and not its test bench",
}
_REWRITE = "correct the design, or write this in a way that Yosys supports"
_BYTES_PER_JSON_BYTE = 8  # what Python's objects take


class YosysError(InputError):
    """Yosys refused a file."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


def unescaped(text: str) -> str:
    """The same JSON, with each character beyond ASCII as itself."""

    def character(escape: re.Match[str]) -> str:
        if escape[1]:
            return bytes.fromhex(escape[1].replace("\\uFFFFFF", "")).decode(errors="replace")
        return json.loads(f'"{escape[2]}"') if escape[2] else escape[0]

    return _ESCAPE.sub(character, text)


def find_yosys() -> str | None:
    """The path of the program, which is empty if pyosys serves."""
    return "" if find_spec("pyosys") else shutil.which("yosys")


@contextmanager
def session(source: SourceFile, reason: str) -> Iterator["Yosys"]:
    if (program := find_yosys()) is None:
        remedy = 'in a clone of pausecomp, run pip install ".[hdl]", or put yosys on the PATH'
        raise InputError(f"{reason}, or let Yosys read it: {remedy}")
    with files.scratch_folder() as folder:
        yield Yosys(source, folder.resolve(), program and str(Path(program).absolute()))


class Yosys:
    def __init__(self, source: SourceFile, scratch: Path, program: str) -> None:
        self.source, self._scratch, self._program = source, scratch, program
        self.version = "Yosys"
        self._originals: dict[str, str] = {}  # the users' names for the copies
        self._texts: dict[str, str] = {}

    def stage(self, text: str, original: str = "") -> str:
        """Write a file for a script to read, and give its name there."""
        name = f"pausecomp-{len(self._originals)}.in"
        (self._scratch / name).write_text(text, encoding="utf-8", errors="replace", newline="\n")
        self._originals[name] = original or self.source.filename
        if original:
            self._texts.setdefault(original, text)
        return name

    def stage_verilog(self, text: str, original: str, slang: bool = False) -> str:
        """Likewise, but Yosys takes the copy to be in the original's folder, for `include and $readmemh."""
        folder = f"pausecomp-{len(self._originals)}.folder"
        (self._scratch / folder).symlink_to(Path(original).absolute().parent, target_is_directory=True)
        self._originals |= {f"{folder}/?": original, f"{folder}/": original.removesuffix(Path(original).name)}
        self._texts[original] = text
        marked = f'`line 1 "{folder}/?" 0\n{text}\n' if slang else f'`file_push "{folder}/?"\n{text}\n`file_pop\n'
        return f"-I{folder} {self.stage(marked, original)}"

    def result(self, name: str) -> str:
        path = self._scratch / name
        check_limit("yosys_bytes", _BYTES_PER_JSON_BYTE * path.stat().st_size, f"{self.source.filename}: the design")
        return unescaped(path.read_text(encoding="utf-8", errors="replace"))

    def restored(self, text: str) -> str:
        """A text of Yosys's, with the users' names for their files."""
        return re.sub("|".join(map(re.escape, self._originals)), lambda path: self._originals[path[0]], text)

    def run(self, commands: Sequence[str], output: str = os.devnull) -> None:
        (self._scratch / _SCRIPT).write_text("\n".join([*commands, ""]), encoding="utf-8")
        status, said = children.run(
            [self._program, "-q", "-q", "-s", _SCRIPT] if self._program else [sys.executable, "-P", "-c", _PYOSYS],
            self._scratch,
            what=f"{self.source.filename}: Yosys",
            remedy="look for a loop without end or a huge width",
            output=output,
        )
        if status:
            raise self._failure(status, said)

    def _failure(self, status: int, said: str) -> InputError:
        error = _ERROR.search(said)
        message = error[2].strip().rstrip(".!:") if error else f"stopped with status {status} {said.strip()[-200:]}"
        filename, line = self._locate(error[0] if error else "")
        remedy = next((remedy for sign, remedy in _REMEDIES.items() if sign in message), _REWRITE)
        message = printable(self.restored(message)[:500].replace("`\\", "'").replace("`", "'"))
        return YosysError(f"{SourceFile(filename).place(line)}: {message} (says Yosys); {remedy}", line)

    def _locate(self, error: str) -> tuple[str, int]:
        """Where Yosys gives no line, it is the first that has the name which the error is about."""
        if (place := _PLACE.search(error)) and place[2] != "0":
            return self.restored(place[1]), int(place[2])
        if line := _LINE_IN_TEXT.search(error):
            return self.source.filename, int(line[1])
        for name in _NAME.findall(error):
            mention = re.compile(rf"(?m)^(?![ \t]*+(?://|#)).*?(?<![\w$]){re.escape(name)}(?![\w$])")
            for filename, text in self._texts.items():
                if found := mention.search(text):
                    return filename, text.count("\n", 0, found.start()) + 1
        return self.source.filename, 0
