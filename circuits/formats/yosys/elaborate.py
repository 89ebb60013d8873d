"""Have Yosys read the files, choose the top, set its parameters and flatten it, with no optimisation."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

from circuits.formats.hierarchy import choose_top, parameters_for
from circuits.formats.recognition import extension_of, recognise
from circuits.formats.source import SourceFile, quote
from circuits.formats.yosys import slang
from circuits.formats.yosys.process import Yosys, YosysError, unescaped
from pausecomp.basics import files
from pausecomp.basics.decoding import decode
from pausecomp.basics.errors import InputError

_LIBERTY = re.compile(r"^\s*+library\s*+\(", re.MULTILINE)
_NUMBER = re.compile(r"[+-]?(?:[0-9][0-9_]*(?:\.[0-9]+)?|[0-9]*'s?[bodh][0-9a-f_]+)", re.IGNORECASE)
_PREFIXED = re.compile(r"-?0(?:x[0-9a-f]+|b[01]+)", re.IGNORECASE)
_PROMISES = re.compile(r"(?<![\w$\\])(?:unique0?|priority)(?=\s+case[xz]?\s*\()")  # Yosys makes the unlisted cases x
_NO_USE = re.compile(
    r"//[^\n]*+|/\*.*?(?:\*/|\Z)|\b(?:module\s|endmodule\s*+:)\s*+[\w$]++", re.DOTALL
)  # comments and definitions
_INSTANCE = re.compile(r"(?<![\w$])([\w$]++)(?=\s*+#|\s++[\w$]++\s*+[(\[])")
_DEFERRED = "$abstract"
_HOLDER = "pausecomp$holder"  # instantiates the top, so that its name and parameters are Verilog and not a script
_ABC_CELLS = "".join(f" module _const{bit}_(output z); assign z = {bit}; endmodule" for bit in "01")  # in no library

# -nodpi: a design must not call C. -mem2reg: a read beyond an array is x, as in a simulator, and not another word.
_VERILOG = "read_verilog -icells -nodpi -noblackbox -mem2reg -overwrite"
_READERS = {"blif": "read_blif -sop", "json": "read_json", "liberty": "read_liberty -ignore_miss_func -nooverwrite"}
_RULES = Path(__file__).with_name("rules.v")


@dataclass(frozen=True)
class _Staged:
    kind: str
    text: str
    name: str
    path: str
    system: bool  # whether Verilog is SystemVerilog

    def reader(self, defer: bool = True) -> str:
        flags = f"{' -sv' * self.system}{' -defer' * defer}"
        return f"{_VERILOG + flags if self.kind == 'verilog' else _READERS[self.kind]} {self.path}"


def elaborate(yosys: Yosys, text: str, kind: str, top: str | None) -> tuple[str, dict[str, Any]]:
    """The top's name, and the flat module as Yosys writes it in JSON."""
    main = _stage(yosys, kind, text, yosys.source.filename)
    libraries = list(_libraries(yosys))
    if kind == "json":
        top = _json_top(main.text, yosys.source)
    staged = [main, *libraries]
    attempts = [partial(_flatten, yosys, main, libraries, top)]
    if any(x.kind == "verilog" and not x.system for x in staged):  # much SystemVerilog is in files that end in .v
        main, *libraries = (replace(x, system=True) for x in staged)
        attempts.append(partial(_flatten, yosys, main, libraries, top))
    if kind == "verilog":
        attempts.append(partial(_flatten_by_slang, yosys, main, libraries))
    errors = []
    for attempt in attempts:
        try:
            return attempt()
        except YosysError as error:
            errors.append(error)
    raise reduce(_more_telling, errors)


def _more_telling(error: YosysError, later: YosysError) -> YosysError:
    """A front end that did not understand the text gives way to one that got at least as far."""
    lost = re.search("syntax error|Assert ", str(error))
    return later if lost and "No such command" not in str(later) and not 0 < later.line < error.line else error


def _stage(yosys: Yosys, kind: str, text: str, name: str) -> _Staged:
    text = unescaped(text) if kind == "json" else text
    path = yosys.stage_verilog(_PROMISES.sub("", text), name) if kind == "verilog" else yosys.stage(text, name)
    return _Staged(kind, text, name, path, extension_of(name) in (".sv", ".svh"))


def _libraries(yosys: Yosys) -> Iterator[_Staged]:
    for name in yosys.source.request.options.library:
        data = files.read_bytes(name)
        text, kind = decode(data, name), recognise(data, name) or "verilog"
        if _LIBERTY.search(text) or extension_of(name) == ".lib":
            kind = "liberty"
        if kind not in ("verilog", *_READERS) or extension_of(name) == ".genlib":
            raise InputError(f"{name}: this is no library; give --library Liberty, Verilog, BLIF or Yosys's JSON")
        if os.path.realpath(name) != os.path.realpath(yosys.source.filename):
            yield _stage(yosys, kind, text, name)


def _flatten(yosys: Yosys, main: _Staged, libraries: list[_Staged], top: str | None) -> tuple[str, dict[str, Any]]:
    source = yosys.source
    if main.kind == "verilog":  # it comes last, since the others may hold its macros and packages
        top, declared = _survey(yosys, main, libraries, defer=source.request.options.top is not None)
        reading = [staged.reader() for staged in (*libraries, main)]
    else:  # it may hold empty stand-ins for the library's cells
        declared, reading = [], [main.reader(), "delete =A:blackbox", *(staged.reader() for staged in libraries)]
    if top is None or not re.fullmatch(r'[^\s`"]+', top):
        raise source.error(0, "the top has no name that Yosys takes; give it one without blanks or quotes")
    settings = [f".\\{name} ({_literal(value)})" for name, value in parameters_for(source, top, declared)]
    holder = f"module {_HOLDER}; \\{top} {'#(' + ', '.join(settings) + ')' if settings else ''} top(); endmodule"
    reading += [f"read_verilog -icells -nooverwrite {yosys.stage(holder + _ABC_CELLS)}"]
    reading += [f"hierarchy -check -top {_HOLDER}", f"delete {_HOLDER}", "hierarchy -auto-top"]
    return top, _flat_module(yosys, reading)


def _flatten_by_slang(yosys: Yosys, main: _Staged, libraries: list[_Staged]) -> tuple[str, dict[str, Any]]:
    cells = [staged.reader() for staged in libraries if staged.kind != "verilog"]
    paths = [yosys.stage_verilog(x.text, x.name, slang=True) for x in (*libraries, main) if x.kind == "verilog"]
    top = slang.survey(yosys, cells, paths, main.text)
    settings = [(name, _literal(value)) for name, value in parameters_for(yosys.source, top.name, top.parameters)]
    reading = [*cells, slang.command(paths, top.name, settings), f"hierarchy -check -top {top.name}"]
    module = slang.restore_ports(_flat_module(yosys, reading), top)
    yosys.version += f" {slang.CAVEAT}"
    return top.name, module


def _flat_module(yosys: Yosys, reading: list[str]) -> dict[str, Any]:
    yosys.run(
        [
            *reading,
            "attrmap -remove parallel_case -remove full_case -remove keep_hierarchy",  # a simulator ignores them
            "attrmap -modattr -remove keep_hierarchy",
            "proc -noopt -norom",
            "flatten -wb",
            "memory_collect",
            "memory_map",
            f"techmap -map {yosys.stage(_RULES.read_text(encoding='utf-8'))} t:$shiftx t:$pow",
            "dffunmap",
            "simplemap t:$*ff* t:$*latch* t:$sr t:$buf",
            "insbuf",  # so that an assignment keeps its direction, and each wire its own bits
            "write_json design.json",
        ]
    )
    written = json.loads(yosys.result("design.json"))
    yosys.version = " ".join(written["creator"].split()[:2])
    return next(module for module in written["modules"].values() if "top" in module["attributes"])


def _survey(yosys: Yosys, main: _Staged, libraries: list[_Staged], defer: bool) -> tuple[str, list[str]]:
    """The top and its parameters. With `defer` nothing is built: a test bench does no harm, but no root is seen."""
    listings = {"modules": "ls", "used": "ls * %M", "marked": "ls A:top", "parameters": "chparam -list"}
    yosys.run(
        [
            *(staged.reader() for staged in libraries if staged.kind == "verilog"),
            main.reader(defer),
            *(f"tee -q -o {name} {command}" for name, command in listings.items()),
        ]
    )
    modules, used, marked = (
        [_plain(name) for name in re.findall(r"(?m)^  (\S+)$", yosys.result(listing))]
        for listing in ("modules", "used", "marked")
    )
    if defer and _plain(yosys.source.request.options.top or "") not in map(_bare, modules):
        return _survey(yosys, main, libraries, defer=False)
    own = [name for name in modules if not name.startswith(_DEFERRED)]
    roots = [name for name in own if name in marked] or [name for name in own if name not in used] or own[:1]
    if len(roots) > 1:  # Yosys has seen no use in an array of instances, or in a branch that it did not generate
        written = set(_INSTANCE.findall(_NO_USE.sub(" ", main.text)))
        roots = [name for name in roots if name not in written] or roots
    top = choose_top(yosys.source, list(map(_bare, modules)), roots, "module")
    listed = re.findall(r"(?m)^(\S+):\n((?:  .*\n)*)", yosys.result("parameters"))
    return top, next((names.split() for module, names in listed if _bare(module) == top), [])


def _plain(name: str) -> str:
    return name.removeprefix("\\")


def _bare(module: str) -> str:
    return _plain(module.removeprefix(_DEFERRED))


def _json_top(text: str, source: SourceFile) -> str:
    try:
        written = json.loads(text)["modules"]
        modules = {_plain(name): module for name, module in written.items()}
        marks = {name: module.get("attributes", {}) for name, module in modules.items()}
        used = {_plain(cell["type"]) for module in modules.values() for cell in module.get("cells", {}).values()}
        own = [name for name in modules if "blackbox" not in marks[name]]
    except json.JSONDecodeError as error:
        raise source.error(error.lineno, f"the JSON is damaged or truncated ({error.msg}); write it again") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise source.error(0, "this JSON holds no modules as Yosys has them; write it with write_json") from None
    roots = [name for name in own if "top" in marks[name]] or [name for name in own if name not in used]
    return choose_top(source, own, roots, "module")


def _literal(value: str) -> str:
    """A parameter's value in Verilog: a number, or a string in double quotes."""
    if _PREFIXED.fullmatch(value) or re.fullmatch(r"-?[0-9]{10,4000}", value):  # a bare number may have only 32 bits
        number = int(value, 0 if _PREFIXED.fullmatch(value) else 10)
        return f"{'-' * (number < 0)}{max(32, number.bit_length() + 1)}'sh{abs(number):x}"
    if _NUMBER.fullmatch(value):
        return value
    if len(value) > 1 and value[0] == value[-1] == '"':
        return '"' + "".join(f"\\{byte:03o}" for byte in value[1:-1].encode(errors="replace")) + '"'
    raise InputError(f'--parameter: {quote(value)} is no value; write a number such as 8 or 4\'b1010, or a "string"')
