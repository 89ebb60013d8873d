"""Read BLIF: covers, latches and `.subckt` hierarchy."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from circuits.circuit import Cover, Op
from circuits.formats import rtl, stamps, yosys
from circuits.formats.hierarchy import Instance, Module, check_parameters, choose_top, flatten, leaves_first, unused
from circuits.formats.netlist import Netlist, Register
from circuits.formats.source import BeyondReader, SourceFile, quote

# Timing, area and annotations: none changes what the circuit computes.
_IGNORED = {
    ".area", ".attr", ".attrib", ".clock", ".clock_event", ".cname", ".cycle", ".delay", ".and_gate_delay",
    ".default_input_arrival", ".default_input_drive", ".default_max_input_load", ".default_output_load",
    ".default_output_required", ".default_input_required", ".default_output_arrival", ".input_arrival", ".input_drive",
    ".input_required", ".latch_order", ".max_input_load", ".no_merge", ".output_arrival", ".output_load",
    ".output_required", ".param", ".wire", ".wire_load_slope",
}  # fmt: skip
_REMEDIES = {
    ".mlatch": "write the netlist without library cells (in ABC: unmap)",
    ".search": "remove it, and give the other file with --library",
    ".start_kiss": "encode the state machine as .names and .latch",
} | dict.fromkeys([".mv", ".table", ".reset"], "this is BLIF-MV, so write plain BLIF (in ABC: write_blif)")
_IMPLIED = {"$false": Op.FALSE, "$true": Op.TRUE}  # Yosys may leave out their definitions
_LATCH_TYPES = {"fe", "re", "ah", "al", "as"}
_NAME = re.compile(r"(?!\.|[01-]++\Z).*+(?<!\\)")  # no directive, cube or continuation
_DOT_IN_CONTINUATION = re.compile(r"\\[^\S\n]*+(?:#.*+)?\n\.")

Statement = tuple[int, list[str]]  # its first line, and its words


@dataclass(frozen=True)
class _Subckt:
    module: str
    pins: list[str]
    line: int


@dataclass(frozen=True)
class _BlifModel:
    netlist: Netlist
    subckts: list[_Subckt] = field(default_factory=list)


def read(text: str, source: SourceFile) -> Netlist:
    models = _models(text, source)
    uses = {name: model.subckts for name, model in models.items()}
    top = _top(source, uses)
    try:
        order = list(leaves_first(source, top, uses, "model"))
    except BeyondReader:
        return _through_yosys(text, source, models[top])
    ports = {name: _ports(models[name].netlist) for name in order[:-1]}
    modules = {name: Module(models[name].netlist) for name in order}
    for name, module in modules.items():
        for index, subckt in enumerate(uses[name]):
            module.instances.append(_instance(module.netlist, subckt, index, *ports[subckt.module]))
    return flatten(modules)


def _top(source: SourceFile, uses: Mapping[str, Sequence[_Subckt]]) -> str:
    """The first model, unless another instantiates it; then the one that nothing instantiates."""
    first = next(iter(uses), None)
    roots = unused(uses)  # without a root, some model contains itself, which is found later
    top = choose_top(source, uses, roots if first is None or (roots and first not in roots) else [first], "model")
    check_parameters(source, top)
    return top


def _through_yosys(text: str, source: SourceFile, model: _BlifModel) -> Netlist:
    """Yosys gets each statement on one line, less those that it does not know and we skip."""
    plain, in_exdc = [""] * (text.count("\n") + 1), False
    for line, (first, *words) in _statements(text):
        first = first.lower() if first[0] == "." else first
        in_exdc = first == ".exdc" or (in_exdc and first not in (".model", ".end"))
        if not in_exdc and (first not in _IGNORED or first == ".param"):
            plain[line - 1] = " ".join([first, *words])
    netlist = model.netlist
    lines = {pin[2:]: subckt.line for subckt in model.subckts for pin in subckt.pins if pin.startswith("Q=")}
    lines |= {latch.state.name: latch.state.line for latch in netlist.latches}
    inputs, outputs = ([port.name for port in ports] for ports in (netlist.inputs, netlist.outputs))
    ending = "" if ".end" in next(filter(None, reversed(plain))) else "\n.end"
    outline = rtl.Outline(netlist.name, lines, (inputs, outputs))
    return rtl.read(yosys.as_verilog("\n".join(plain) + ending + "\n", source, "blif"), source, outline)


def _statements(text: str, first: int = 1) -> Iterator[Statement]:
    """The words of each statement, with the line it starts on."""
    held: list[str] = []
    for line, written in enumerate(text.split("\n"), first):
        written = written.partition("#")[0].rstrip()
        if written.endswith("\\"):
            held.append(written[:-1])
        elif held:
            if words := " ".join([*held, written]).split():
                yield line - len(held), words
            held = []
        elif written:
            yield line, written.split()
    if words := " ".join(held).split():
        yield line + 1 - len(held), words


def _blocks(text: str, source: SourceFile) -> Iterator[tuple[int, list[str], list[Statement] | stamps.Run, bool]]:
    """Each directive: its line, its words, the rows under it, and whether the file ends there. A run counts as one."""
    dialect = stamps.Dialect("#", "\n.", _NAME.fullmatch, partial(_one_cover, source), pace=1e-7)
    directive: Statement | None = None
    rows: list[Statement] | stamps.Run = []
    for line, part in [(1, text)] if _DOT_IN_CONTINUATION.search(text) else stamps.parts(text, dialect):
        for statement in _statements(part, line) if isinstance(part, str) else [(line, [".names"])]:
            if statement[1][0][0] == ".":
                if directive:
                    yield *directive, rows, False
                directive, rows = statement, [] if isinstance(part, str) else part
            elif directive and isinstance(rows, list):
                rows.append(statement)
            else:
                raise source.error(statement[0], f"cannot read {quote(' '.join(statement[1]))}; start with .model")
    if directive is None:
        raise source.error(0, "the file has no model, so it is empty or truncated; start one with .model")
    yield *directive, rows, True


def _one_cover(source: SourceFile, text: str) -> Netlist | None:
    match list(_statements(text)):
        case [(line, [".names", *signals]), *rows] if signals:
            _add_cover(netlist := Netlist(source), signals, rows, line, last=False)
            return netlist
    return None


def _add_cover(netlist: Netlist, signals: list[str], rows: list[Statement], line: int, last: bool) -> None:
    fanins = list(map(netlist.nets.__getitem__, signals))
    netlist.cover(fanins.pop(), fanins, _cover(netlist.source, signals, rows, last), line)


def _models(text: str, source: SourceFile) -> dict[str, _BlifModel]:
    models: dict[str, _BlifModel] = {}
    model, in_exdc, blackboxes = None, False, set()
    for line, (spelled, *words), rows, last in _blocks(text, source):
        directive = spelled.lower()
        if directive == ".model" or not models:
            name = " ".join(words) if directive == ".model" else ""
            if name in models:
                raise source.error(line, f"the model {quote(name)} is defined twice; remove or rename one")
            model = models[name] = _BlifModel(Netlist(source, name))
            in_exdc = False
        if directive == ".end":
            model = None
        elif model is None:
            raise source.error(line, f"{quote(spelled)} comes after .end; move it up, or start another .model")
        elif directive == ".blackbox":
            blackboxes.add(model.netlist.name)
        elif in_exdc or directive == ".exdc":
            in_exdc = True
        elif isinstance(rows, stamps.Run):
            rows.stamp(model.netlist, model.netlist.nets.many)
        elif directive == ".names" and words:
            _add_cover(model.netlist, words, rows, line, last)
        else:
            if directive != ".model" and directive not in _IGNORED:
                _directive(model, spelled, words, line, last)
            if rows:
                raise source.error(
                    rows[0][0],
                    f"{quote(' '.join(rows[0][1]))} follows {spelled}, not .names; to continue a line, end it with \\",
                )
    for netlist in (model.netlist for model in models.values()):
        for name, op in _IMPLIED.items():
            driven = chain(netlist.targets, (port.literal for port in netlist.inputs))
            if name in netlist.nets and netlist.nets[name] not in driven:
                netlist.drive(netlist.nets[name], op, (), 0)
    return {name: model for name, model in models.items() if name not in blackboxes}


def _directive(model: _BlifModel, spelled: str, words: list[str], line: int, last: bool) -> None:
    netlist = model.netlist
    match spelled.lower(), words:
        case ".inputs" | ".input", _:
            netlist.inputs.extend(netlist.terminal(name, line) for name in words)
        case ".outputs" | ".output", _:
            netlist.outputs.extend(netlist.terminal(name, line) for name in words)
        case ".latch", [following, state, *options] if _are_latch_options(options):
            netlist.latches.append(_latch(netlist, following, state, options, line))
        case ".conn" | ".barbuf", [origin, target]:
            netlist.drive(netlist.nets[target], Op.BUF, (netlist.nets[origin],), line)
        case ".subckt" | ".gate", [name, *pins]:
            model.subckts.append(_Subckt(name, pins, line))
        case ".latch" | ".conn" | ".subckt" | ".gate" | ".names", _:
            raise netlist.source.error(
                line,
                f"cannot read {quote(' '.join([spelled, *words]))}{', where the file may be truncated' * last}; write "
                ".names IN... OUT, .latch IN OUT [TYPE CONTROL] [INIT], .conn IN OUT or .subckt MODEL PORT=SIGNAL...",
            )
        case directive, _:
            remedy = _REMEDIES.get(directive, "remove it" + ", or see whether the file is truncated" * last)
            culprit = " ".join([spelled, *words[:1]])
            raise netlist.source.error(line, f"the directive {quote(culprit)} is not supported; {remedy}")


def _are_latch_options(options: list[str]) -> bool:
    if len(options) >= 2 and options[0].lower() in _LATCH_TYPES:
        options = options[2:]
    return options in ([], ["0"], ["1"], ["2"], ["3"])


def _latch(netlist: Netlist, following: str, state: str, options: list[str], line: int) -> Register:
    """The options are [TYPE CONTROL] [INIT]. An INIT of 2 or 3 gives no value."""
    initial = {"0": 0, "1": 1}.get(options[-1]) if len(options) % 2 else None
    latch = Register(netlist.terminal(state, line), netlist.terminal(following, line), initial)
    if len(options) < 2:
        return latch
    return latch._replace(trigger=options[0].lower(), clock=None if options[1] == "NIL" else netlist.nets[options[1]])


def _cover(source: SourceFile, signals: list[str], rows: list[Statement], last: bool) -> Cover:
    width, cubes = len(signals) - 1, []
    value = rows[0][1][-1] if rows else "1"
    for line, words in rows:
        cube = "".join(words[:-1])  # a continuation line may split the cube
        if len(cube) != width or cube.strip("01-") or words[-1] not in ("0", "1"):
            cut_short = last and line == rows[-1][0] and len(cube + words[-1]) <= width
            raise source.error(
                line,
                f"the row {quote(' '.join(words))} of {quote(signals[-1])} is {'truncated' if cut_short else 'wrong'}; "
                f"write one of 0, 1 and - for each of its {width} fan-ins, a blank, and one 0 or 1",
            )
        if words[-1] != value:
            raise source.error(line, f"the cover of {quote(signals[-1])} mixes rows for 1 and for 0; keep one kind")
        cubes.append(cube)
    return Cover(tuple(cubes), value == "1")


def _ports(netlist: Netlist) -> tuple[dict[str, int], dict[str, int]]:
    inputs, outputs = ({port.name: port.literal for port in ports} for ports in (netlist.inputs, netlist.outputs))
    return inputs, outputs


def _instance(
    netlist: Netlist, subckt: _Subckt, index: int, inputs: dict[str, int], outputs: dict[str, int]
) -> Instance:
    bound_inputs: dict[int, int] = {}
    bound_outputs = []
    for pin in subckt.pins:
        formal, _, actual = pin.partition("=")
        if actual and formal in inputs and inputs[formal] not in bound_inputs:
            bound_inputs[inputs[formal]] = netlist.nets[actual]
        elif actual and formal in outputs:
            bound_outputs.append((outputs[formal], netlist.nets[actual]))
        else:
            raise netlist.source.error(
                subckt.line,
                f"{quote(pin)} is no free port of the model {quote(subckt.module)}; write PORT=SIGNAL once for each",
            )
    return Instance(subckt.module, f"{subckt.module}_{index}", subckt.line, list(bound_inputs.items()), bound_outputs)
