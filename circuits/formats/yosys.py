"""Have Yosys write a netlist or a library of cells as Verilog. Its scripts name only files of our own making."""

import json
import re
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from circuits.formats.source import SourceFile
from pausecomp.basics import children, files
from pausecomp.basics.limits import check_limit
from pausecomp.basics.text import printable

READERS = {"blif": "read_blif -sop", "json": "read_json", "liberty": "read_liberty -ignore_miss_func -nooverwrite"}
UNCLOCKED = ("$_FF_", "$ff")  # the flip-flops of a format that names no clock

_SCRIPT = "script.ys"
_PYOSYS = f"from pyosys import libyosys; libyosys.run_pass('script {_SCRIPT}')"
_FLIP_FLOP = "#(WIDTH = 1) (input [WIDTH:1] D, output reg [WIDTH:1] Q); always @(posedge 1'b0) Q <= D; endmodule"
_ABC_CELLS = "".join(f"module _const{bit}_(output z); assign z = {bit}; endmodule " for bit in "01")  # in no library
_IMPLIED = re.compile(r"\bwire(?= \\\$(true|false)(?:\$[0-9]+)? ;)")  # write_blif may leave them undefined
# A character beyond ASCII in JSON: as Yosys writes its bytes, or as others write it. Yosys reads neither.
_ESCAPE = re.compile(r"\\\\|((?:\\uFFFFFF[0-9A-F]{2})+)|((?:\\u(?!00[0-7])[0-9A-Fa-f]{4})+)")
_BYTES_PER_BYTE = 8  # what a text takes in memory while it is worked on


def find_yosys() -> str | None:
    """The path of the program, which is empty if pyosys serves."""
    return "" if find_spec("pyosys") else shutil.which("yosys")


def unescaped(text: str) -> str:
    """The same JSON, with each character beyond ASCII as itself."""

    def character(escape: re.Match[str]) -> str:
        if escape[1]:
            return bytes.fromhex(escape[1].replace("\\uFFFFFF", "")).decode(errors="replace")
        return json.loads(f'"{escape[2]}"') if escape[2] else escape[0]

    return _ESCAPE.sub(character, text)


def as_verilog(text: str, source: SourceFile, kind: str) -> str:
    """The empty stand-ins that a netlist may hold for a library's cells are left out."""
    commands = [f"{READERS[kind]} in", "delete =A:blackbox", "setattr -mod -unset whitebox =*", "rename -hide t:*"]
    verilog = _run([*commands, "write_verilog -norename out"], source, unescaped(text) if kind == "json" else text)
    source.note(0, "read through Yosys")
    if kind == "liberty":
        return _ABC_CELLS + _guard_three_states(verilog, text)
    return _IMPLIED.sub(lambda name: "tri1" if name[1] == "true" else "tri0", verilog)


def own_cells(source: SourceFile) -> str:
    """Yosys's models of its cells, such as $_AND_ and $add."""
    unclocked = "".join(f"module \\{name} {_FLIP_FLOP}\n" for name in UNCLOCKED)
    return unclocked + _run(["write_file out +/simcells.v", "write_file -a out +/simlib.v"], source)


def _guard_three_states(verilog: str, liberty: str) -> str:
    """An old Yosys makes a tri-state cell a buffer. Such a module gets an error, which is raised where it is used."""
    cells = re.split(r'\bcell\s*+\(\s*+"?([^\s")]+)', liberty)
    names = {name for name, body in zip(cells[1::2], cells[2::2], strict=True) if re.search(r"three_state\s*:", body)}

    def guarded(module: re.Match[str]) -> str:
        if module[1] not in names or re.search(r"'[bh]z", module[0]):
            return module[0]
        return f'{module[0]}$error("this Yosys cannot read a tri-state cell, so install the extra hdl");\n'

    return re.sub(r"(?ms)^module \\?([^\s(]+).*?^(?=endmodule)", guarded, verilog) if names else verilog


def _run(commands: list[str], source: SourceFile, given: str = "") -> str:
    if (program := find_yosys()) is None:
        remedy = 'in a clone of pausecomp, run pip install ".[hdl]", or put yosys on the PATH'
        raise source.error(0, f"cells and JSON are read through Yosys; {remedy}")
    command = (
        [str(Path(program).absolute()), "-q", "-q", "-s", _SCRIPT] if program else [sys.executable, "-P", "-c", _PYOSYS]
    )
    with files.scratch_folder() as folder:
        (folder / "in").write_text(given, encoding="utf-8", errors="replace", newline="\n")
        (folder / _SCRIPT).write_text("\n".join([*commands, ""]), encoding="utf-8")
        what = f"{source.filename}: Yosys"
        status, said = children.run(command, folder, what=what, remedy="look for a huge width", output="log")
        if status:
            error = re.search(r"ERROR:(?! Assert)(.*)", said)
            message = printable(error[1].strip().rstrip(".!:")[:500]) if error else "it cannot be read"
            line = re.search(r" in line ([0-9]+)", message)
            remedy = "have Yosys run synth before it writes the file" if "internal cell" in said else "correct the file"
            raise source.error(int(line[1]) if line else 0, f"{message.replace('`', chr(39))} (says Yosys); {remedy}")
        check_limit("yosys_bytes", _BYTES_PER_BYTE * (folder / "out").stat().st_size, f"{source.filename}: the design")
        return (folder / "out").read_text(encoding="utf-8", errors="replace")
