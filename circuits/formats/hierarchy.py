"""Flatten BLIF models and Verilog modules. Each is read once; its flat size is checked before anything is copied."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from circuits.circuit import Op
from circuits.formats.netlist import Netlist, Terminal
from circuits.formats.source import SourceFile, quote

MAX_PREFIX = 200  # a longer instance path is replaced by a number, or a deep hierarchy would cost depth² characters
CHARACTERS_PER_GATE = 100  # how long names count against the limit on gates


class Use(Protocol):
    """A mention of a module."""

    @property
    def module(self) -> str: ...

    @property
    def line(self) -> int: ...


@dataclass(frozen=True)
class Instance:
    module: str
    name: str
    line: int
    inputs: Sequence[tuple[int, int]]  # (net inside, literal outside)
    outputs: Sequence[tuple[int, int]]  # (net inside, net outside)


@dataclass(frozen=True)
class Module:
    netlist: Netlist
    instances: list[Instance] = field(default_factory=list)


def unused(uses: Mapping[str, Sequence[Use]]) -> list[str]:
    """The modules that no other instantiates."""
    used = {use.module for name, listed in uses.items() for use in listed if use.module != name}
    return [name for name in uses if name not in used]


def choose_top(source: SourceFile, names: Collection[str], roots: Sequence[str], kind: str) -> str:
    """The module that `--top` names, or else the only one of `roots`. `kind` is the format's word for a module."""
    request = source.request
    request.use("library")
    if (given := request.options.top) is not None:
        if (top := given if given in names else given.removeprefix("\\")) in names:
            request.use("top", given)
            return top
        absent = source.error(0, f"there is no {kind} {quote(top)}; give --top {_either(list(names))}")
        if len(roots) != 1:
            raise absent
        request.miss("top", given, absent)
    if not roots:
        raise source.error(0, f"the file has no {kind} to be the top; see whether it is truncated")
    if len(roots) > 1:
        raise source.error(
            0, f"nothing instantiates the {kind} {_either(roots)}, so the top is ambiguous; choose one with --top"
        )
    return roots[0]


def _either(names: Sequence[str]) -> str:
    return " or ".join(map(quote, names[:8])) + " or another" * (len(names) > 8)


def check_parameters(source: SourceFile, top: str, declared: Sequence[str] = ()) -> None:
    """Note which of the `--parameter` settings the top has, and which it lacks."""
    remedy = f"set {_either(declared)}" if declared else "leave out --parameter"
    for name, _ in source.request.options.parameter:
        if name in declared:
            source.request.use("parameter", name)
        else:
            lacking = source.error(0, f"{quote(top)} has no parameter {quote(name)}; {remedy}")
            source.request.miss("parameter", name, lacking)


def leaves_first(source: SourceFile, top: str, uses: Mapping[str, Sequence[Use]], kind: str) -> Iterator[str]:
    """The modules under `top`, each after those that it uses."""
    finished = {top: False}
    path = [(top, iter(uses[top]))]
    while path:
        name, remaining = path[-1]
        use = next(remaining, None)
        if use is None:
            finished[name] = True
            yield path.pop()[0]
        elif use.module not in uses:
            missing = f"the {kind} {quote(use.module)} is not defined in this file"
            if use.module.startswith("$") or source.request.options.library:  # Yosys's own cells begin with $
                raise source.beyond(use.line, f"{missing}; add its definition")
            raise source.error(use.line, f"{missing}; give its file with --library")
        elif use.module not in finished:
            finished[use.module] = False
            path.append((use.module, iter(uses[use.module])))
        elif not finished[use.module]:
            raise source.error(use.line, f"the {kind} {quote(use.module)} contains itself; remove the recursion")


def flatten(modules: Mapping[str, Module]) -> Netlist:
    """`modules` come leaves first, so the last is the top. Every instance is copied into the top's netlist."""
    top = list(modules.values())[-1]
    flat = top.netlist
    if top.instances:
        _check_flat_size(modules)
    pending = [(instance, 0, "") for instance in reversed(top.instances)]
    while pending:
        instance, outside, path = pending.pop()
        module, inside = modules[instance.module], 2 * len(flat.names)
        prefix = f"{path}{instance.name}."
        if len(prefix) > MAX_PREFIX:
            prefix = f"${len(flat.names)}."
        _copy(module.netlist, flat, prefix)
        for net, literal in instance.inputs:
            flat.join(inside + net, outside + literal, instance.line)
        for net, target in instance.outputs:
            flat.join(outside + target, inside + net, instance.line)
            flat.inner_ports.append(inside + net)
        pending.extend((inner, inside, prefix) for inner in reversed(module.instances))
    return flat


def _check_flat_size(modules: Mapping[str, Module]) -> None:
    sizes: dict[str, int] = {}
    for name, module in modules.items():
        netlist = module.netlist
        characters = sum(map(len, netlist.names)) // CHARACTERS_PER_GATE
        size = max(len(netlist.names), len(netlist.ops), len(netlist.fanins), characters, 1)
        for instance in module.instances:
            size += sizes[instance.module] + len(instance.inputs) + len(instance.outputs)
            netlist.source.check_size(instance.line, f"flattening {quote(name)} as far as this instance", size)
        sizes[name] = size


def _copy(part: Netlist, flat: Netlist, prefix: str) -> None:
    offset = 2 * len(flat.names)
    shift = offset.__add__
    flat.names.extend([name and prefix + name for name in part.names])
    flat.targets.extend(map(shift, part.targets))
    flat.ops.extend(part.ops)
    flat.widths.extend(part.widths)
    flat.lines.extend(part.lines)
    flat.fanins.extend(map(shift, part.fanins))
    covers = [flat.covers.setdefault(cover, len(flat.covers)) for cover in part.covers]
    flat.params.extend(
        [covers[param] if op == Op.COVER else param for op, param in zip(part.ops, part.params, strict=True)]
    )
    for latch in part.latches:
        state, following = (
            Terminal(prefix + end.name, shift(end.literal), end.line) for end in (latch.state, latch.following)
        )
        clock = None if latch.clock is None else shift(latch.clock)
        flat.latches.append(latch._replace(state=state, following=following, clock=clock))
