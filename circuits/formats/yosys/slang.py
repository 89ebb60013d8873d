"""Yosys's second front end, which recent versions have. It knows all of SystemVerilog, but loses the order of the
ports and takes any name for a parameter, so both come from its syntax tree.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from circuits.formats.hierarchy import choose_top
from circuits.formats.source import quote
from circuits.formats.yosys.process import Yosys, YosysError

# With no memories and no processes lowered, nothing has yet picked a value for an x.
_READ = (
    "read_slang --threads 1 --single-unit --no-implicit-memories --no-proc --unroll-limit 1000000 "
    "--ignore-timing --ignore-assertions --allow-use-before-declare --relax-enum-conversions --timescale 1ns/1ns"
)
_PLAIN = re.compile(r"[A-Za-z_][\w$]*", re.ASCII)  # only such a name may go into a script

CAVEAT = "with slang, which widens an expression on an instance's input before it evaluates it, unlike Icarus Verilog"


class Top(NamedTuple):
    name: str
    parameters: list[str]
    ports: dict[str, bool]  # in order, and whether each is a bus


def command(paths: Sequence[str], top: str | None, settings: Sequence[tuple[str, str]] = ()) -> str:
    overrides = [f"-G {name}={literal}" for name, literal in settings]
    return " ".join([_READ, *([f"--top {top}"] if top else []), *overrides, *paths])


def survey(yosys: Yosys, cells: Sequence[str], paths: Sequence[str], text: str) -> Top:
    """`cells` are the commands that read what is not Verilog. Without `--top`, the top is a module of the `text`."""

    def roots(top: str | None) -> dict[str, list[dict[str, Any]]]:
        yosys.run([*cells, command(["--dump-ast --ast-compilation-only", *paths], top)], output="tree")
        printed = yosys.result("tree")
        tree, _ = json.JSONDecoder(strict=False).raw_decode(printed, printed.index('{\n  "name": "$root"'))
        return {x["name"]: x["body"].get("members", []) for x in tree["members"] if x["kind"] == "Instance"}

    source, wanted = yosys.source, yosys.source.request.options.top or ""
    try:
        modules = roots(wanted if _PLAIN.fullmatch(wanted) else None)
    except YosysError as error:
        if "not a valid top" not in str(error):
            raise
        modules = roots(None)
    own = set(re.findall(r"\bmodule\s+(?:automatic\s+|static\s+)?\\?([^\s#(;]+)", text))
    top = choose_top(source, modules, [name for name in modules if name in own], "module")
    if not _PLAIN.fullmatch(top):
        raise source.error(0, f"Yosys cannot be given the top {quote(top)}; name it with letters and digits")
    parameters = [x["name"] for x in modules[top] if x["kind"] == "Parameter" and not x["isLocal"]]
    ports = {x["name"]: "[" in x["type"] for x in modules[top] if x["kind"] == "Port"}
    return Top(top, list(filter(_PLAIN.fullmatch, parameters)), ports)


def restore_ports(module: dict[str, Any], top: Top) -> dict[str, Any]:
    """The module with its ports as the other front end gives them."""
    places = {name: place for place, name in enumerate(top.ports)}
    ports = dict(sorted(module["ports"].items(), key=lambda port: places.get(port[0], len(places))))
    for name in filter(top.ports.get, ports):
        module["netnames"][name]["attributes"]["single_bit_vector"] = "1"
    return module | {"ports": ports}
