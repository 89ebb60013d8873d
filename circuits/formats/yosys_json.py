"""The netlists of Yosys's write_json."""

import json
import re

from circuits.formats import rtl, yosys
from circuits.formats.hierarchy import choose_top
from circuits.formats.netlist import Netlist
from circuits.formats.source import SourceFile


def read(text: str, source: SourceFile) -> Netlist:
    text = re.sub(r"(?m)^[ \t]*+/\* *+[0-9]++ \*/", "", text)  # write_json -aig numbers its lines, which JSON forbids
    try:
        modules = {_plain(name): module for name, module in json.loads(yosys.unescaped(text))["modules"].items()}
        marks = {name: module.get("attributes", {}) for name, module in modules.items()}
        used = {_plain(cell["type"]) for module in modules.values() for cell in module.get("cells", {}).values()}
        own = [name for name in modules if "blackbox" not in marks[name]]
        wires = {name: module.get("netnames", {}).items() for name, module in modules.items()}
        lines = {
            name: {_plain(wire): _line(about.get("attributes", {})) for wire, about in wires[name]} for name in own
        }
    except json.JSONDecodeError as error:
        raise source.error(error.lineno, f"the JSON is damaged or truncated ({error.msg}); write it again") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise source.error(0, "this JSON holds no modules as Yosys has them; write it with write_json") from None
    roots = [name for name in own if "top" in marks[name]] or [name for name in own if name not in used]
    top = choose_top(source, own, roots, "module")
    return rtl.read(yosys.as_verilog(text, source, "json"), source, rtl.Outline(top, lines[top]))


def _plain(name: str) -> str:
    return name.removeprefix("\\")


def _line(attributes: dict[str, str]) -> int:
    """Where the design declared a wire."""
    found = re.search(r":([0-9]{1,9})[-.0-9]*(?:\||$)", attributes.get("src", ""))
    return int(found[1]) if found else 0
