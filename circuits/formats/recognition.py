"""Tell which format a file is in."""

import re
from pathlib import PurePath

from circuits.formats import aiger, bench
from pausecomp.basics.decoding import decode
from pausecomp.basics.errors import InputError

_EXTENSIONS = {
    ".bench": "bench",
    ".aag": "aiger",
    ".aig": "aiger",
    ".blif": "blif",
    ".eblif": "blif",
    ".bristol": "bristol",
    ".eqn": "eqn",
    ".pla": "pla",
    ".truth": "truth",
    ".v": "verilog",
    ".sv": "verilog",
}
_COMMENTS = re.compile(r"(?:\s++|(?:#|//|`)[^\n]*+|/\*.*?\*/|\(\*.*?\*\))*+", re.DOTALL)
_BENCH_PORT = rf"(?:input|output)[ \t]*+\([ \t]*+{bench.NAME}[ \t]*+\)[ \t]*+(?:#|$)"
# How each format begins, once comments are skipped. A program can begin like none of them.
_OPENINGS = {
    name: re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for name, pattern in {
        "aiger": r"a[ai]g[ \t]++[0-9]",
        "bench": rf"{_BENCH_PORT}|{bench.NAME}[ \t]*+=(?s:.*?)^[ \t]*+{_BENCH_PORT}",
        "bristol": r"[0-9]++[ \t]++[0-9]++[ \t]*+\n\s*+[0-9]++(?:[ \t]++[0-9]++)++[ \t]*+$",
        "eqn": r"(?:in|out)order\s*+=[^;=]*+;",
        "pla": r"(?:\.(?:model|name|type|p)\b[^\n]*+(?:\s++|#[^\n]*+)*+)*+\.(?:i|o|mv)[ \t]++[0-9]",
        "blif": r"\.(?:model|inputs|outputs|names|search)\b",
        "foreign": r"autoidx [0-9]++$|\(edif\s|; SMT-LIB",  # RTLIL, EDIF and SMT-LIB could pass for programs
        "json": r'\{\s*+"(?:creator|modules)"\s*+:',
        "verilog": r"(?-i:module|package|interface)(?:\s++[a-z_]|\s*+(?:\\|/[/*]))"
        r"|(?>(?s:.*?)^[ \t]*+module\s)(?s:.*)\bendmodule\b",
    }.items()
}


def recognise(data: bytes, filename: str) -> str | None:
    """The name of the format: by content, or failing that by extension. Otherwise None."""
    return _by_content(data) or _EXTENSIONS.get(extension_of(filename))


def extension_of(filename: str) -> str:
    return unzipped(filename).suffix.lower()


def unzipped(filename: str) -> PurePath:
    return PurePath(filename[:-3] if filename.lower().endswith(".gz") else filename)


def _by_content(data: bytes) -> str | None:
    if aiger.is_binary(data):
        return "aiger"
    try:
        text = decode(data, "")
    except InputError:  # the reader will say so, unless the bytes are an AIGER comment
        text = data.decode("utf-8-sig", errors="replace")
    comments = _COMMENTS.match(text)
    start = comments.end() if comments else 0
    return next((name for name, opening in _OPENINGS.items() if opening.match(text, start)), None)
