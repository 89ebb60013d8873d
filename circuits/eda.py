"""Circuits from pyeda's expressions, truth tables and BDDs, and two-level minimisation by its Espresso.

pyeda's own traversals recurse, and those of expressions visit a shared subexpression once for each path to it, so the
walk here is our own.
"""

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from circuits.assembler import Assembler
from circuits.circuit import Circuit, Cover, Op
from pausecomp.basics import extras
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.limits import check_limit

MAX_CUBES = 4096
"""Espresso cannot be interrupted, so it gets a cover only if that and its complement have at most this many cubes."""


def _pyeda(module: str) -> Any:
    return extras.require(f"pyeda.boolalg.{module}", "eda", "this")


def minimize(circuit: Circuit) -> Circuit:
    """The circuit with each cover minimised. Signals keep their values; a cover too large is kept, with a notice."""
    _pyeda("espresso")
    results = [_espresso(cover.cubes) for cover in circuit.covers]
    if skipped := results.count(None):
        _notice(f"{circuit.name}: {skipped:,} of {len(results):,} different covers are")
    covers = [
        cover if cubes is None or _wires(cubes) >= _wires(cover.cubes) else Cover(cubes, cover.value)
        for cover, cubes in zip(circuit.covers, results, strict=True)
    ]
    return replace(circuit, covers=tuple(covers))


def table_cover(entries: str) -> Cover:
    """A small cover for a truth table of `0`, `1` and `-`. Bit k of an entry's place is the value of fan-in k."""
    width = len(entries).bit_length() - 1
    check_limit("gates", (len(entries) - entries.count("0")) * (width + 1), f"a truth table of {width} inputs")
    ones, free = (
        tuple(format(place, f"0{width}b")[::-1][:width] for place, entry in enumerate(entries) if entry == symbol)
        for symbol in "1-"
    )
    cubes = _espresso(ones, free)
    if cubes is None:
        _notice(f"a truth table of {width} inputs is")
    return Cover(ones if cubes is None else cubes)


def _notice(subject: str) -> None:
    reason = f"Espresso takes at most {MAX_CUBES:,} cubes in a cover or its complement"
    warnings.warn(f"{subject} not minimised: {reason}", Notice, stacklevel=3)


def _wires(cubes: Sequence[str]) -> int:
    return sum(len(cube) - cube.count("-") + 1 for cube in cubes)


def _espresso(cubes: Sequence[str], free: Sequence[str] = ()) -> tuple[str, ...] | None:
    """Cubes that cover `cubes` and otherwise only `free` ones, or None if that is too large a job."""
    espresso = _pyeda("espresso")
    if not cubes or (len(cubes) == 1 and not free):
        return tuple(cubes)
    if len(cubes) + len(free) > MAX_CUBES or not _complement_is_small([*cubes, *free]):
        return None
    if not cubes[0]:
        return ("",)
    rows = [
        (tuple(" 01-".index(symbol) for symbol in cube), (kind,))
        for kind, group in ((1, cubes), (2, free))
        for cube in group
    ]
    espresso.set_config(**_pyeda("minimization").CONFIG)
    result = espresso.espresso(len(cubes[0]), 1, rows, intype=espresso.FTYPE | espresso.DTYPE)
    return tuple(sorted("".join(" 01-"[code] for code in row) for row, _ in result))


def _complement_is_small(cubes: Sequence[str]) -> bool:
    """Espresso starts by complementing, which can be exponential. Count the zero leaves of a decision tree first."""
    pending = [[frozenset((place, s) for place, s in enumerate(cube) if s != "-") for cube in cubes]]
    zeros = 0
    for _ in range(16 * MAX_CUBES):
        if not pending or zeros > MAX_CUBES:
            break
        cover = pending.pop()
        if not cover:
            zeros += 1
        elif shortest := min(cover, key=len):
            place, _symbol = min(shortest)
            for met, missed in ("01", "10"):
                pending.append([cube - {(place, met)} for cube in cover if (place, missed) not in cube])
    return not pending and zeros <= MAX_CUBES


def from_pyeda(functions: Any, *, inputs: Iterable[Any] | None = None, name: str = "circuit") -> Circuit:
    """A circuit for one pyeda function (output `y`), a sequence or farray of them (the bus `y`), or a dict by name.

    `inputs` lists the variables, or their names, in port order. By default they are sorted as pyeda sorts them,
    except that truth tables over the same variables keep their order. Don't-cares take the values Espresso prefers.
    """
    outputs = _outputs(functions)
    graph = _Graph()
    roots = [graph.add(function) for function in outputs.values()]
    assembler = Assembler(name)
    literals: dict[Hashable, int] = {
        port: assembler.input(port) for port in _ports(list(outputs.values()), graph.variables, inputs)
    }
    for key, (node, children) in graph.nodes.items():
        literals[key] = _gate(assembler, node, [literals[child] for child in children])
    for port, root in zip(outputs, roots, strict=True):
        assembler.output(port, literals[root])
    return assembler.build()


def _outputs(functions: Any) -> dict[str, Any]:
    kinds = (_pyeda("expr").Expression, _pyeda("table").TruthTable, _pyeda("bdd").BinaryDecisionDiagram)
    if isinstance(functions, Mapping):
        outputs = {str(name): function for name, function in functions.items()}
    elif isinstance(functions, Iterable) and not isinstance(functions, (str, *kinds)):
        outputs = {f"y[{bit}]": function for bit, function in enumerate(getattr(functions, "flat", functions))}
    else:
        outputs = {"y": functions}
    for name, function in outputs.items():
        if not isinstance(function, kinds):
            raise InputError(
                f"the output {name} is a {type(function).__name__}; give a pyeda expression, truth table or BDD "
                "(pyeda.inter.expr makes one from text, 0 or 1)"
            )
    return outputs


def _ports(functions: list[Any], variables: Mapping[str, Any], inputs: Iterable[Any] | None) -> list[str]:
    if inputs is None:
        table = _pyeda("table").TruthTable
        orders = {tuple(map(str, f.inputs)) if isinstance(f, table) else () for f in functions}
        if len(orders) == 1 and (order := orders.pop()):
            return list(dict.fromkeys(order))
        return sorted(variables, key=lambda name: (variables[name].names, variables[name].indices))
    ports = list(map(str, getattr(inputs, "flat", inputs)))
    if missing := sorted(variables.keys() - ports):
        raise InputError(f"`inputs` lacks the variable {missing[0]}; list every variable that the functions use")
    if len(set(ports)) != len(ports):
        raise InputError("`inputs` lists a variable twice; list each once")
    return ports


class _Graph:
    """The nodes under some functions, children first. A variable's key is its name."""

    def __init__(self) -> None:
        self.variables: dict[str, Any] = {}
        self.nodes: dict[Hashable, tuple[Any, list[Hashable]]] = {}
        self._by_id = {variable.uniqid: variable for variable in _pyeda("boolfunc").VARIABLES.values()}
        self._expr, self._bdd, self._variable = _pyeda("expr"), _pyeda("bdd"), _pyeda("boolfunc").Variable

    def add(self, function: Any) -> Hashable:
        root = function.node if isinstance(function, self._bdd.BinaryDecisionDiagram) else function
        stack: list[tuple[Any, list[Any] | None]] = [(root, None)]
        while stack:
            node, children = stack.pop()
            if isinstance(node, self._variable):
                self.variables[str(node)] = node
            elif children is not None:
                self.nodes[self._key(node)] = node, [self._key(child) for child in children]
            elif self._key(node) not in self.nodes:
                children = self._children(node)
                stack += [(node, children), *((child, None) for child in reversed(children))]
        return self._key(root)

    def _key(self, node: Any) -> Hashable:
        if isinstance(node, self._variable):
            return str(node)
        return node.node.id() if isinstance(node, self._expr.Expression) else id(node)

    def _children(self, node: Any) -> list[Any]:
        if isinstance(node, self._bdd.BDDNode):
            return [] if node.root < 0 else [self._by_id[node.root], node.hi, node.lo]
        if isinstance(node, self._expr.Operator):
            return list(node.xs)
        return [~node] if isinstance(node, self._expr.Complement) else list(node.inputs)


def _gate(assembler: Assembler, node: Any, args: list[int]) -> int:
    if isinstance(node, _pyeda("bdd").BDDNode):
        if args:
            return _OPERATORS["ite"](assembler, args)
        return assembler.gate(Op.TRUE if node is _pyeda("bdd").BDDNODEONE else Op.FALSE, ())
    if isinstance(node, _pyeda("table").TruthTable):
        return assembler.cover(args, table_cover("".join(" 01-"[code] for code in node.pcdata)))
    if isinstance(node, _pyeda("expr").Constant):
        return assembler.gate(Op.TRUE if node.is_one() else Op.FALSE, ())
    return _OPERATORS[node.ASTOP](assembler, args)


_OPERATORS: dict[str, Callable[[Assembler, list[int]], int]] = {
    "lit": lambda _, args: args[0] ^ 1,
    "not": lambda _, args: args[0] ^ 1,
    "and": lambda assembler, args: assembler.gate(Op.AND, args),
    "or": lambda assembler, args: assembler.gate(Op.OR, args),
    "xor": lambda assembler, args: assembler.gate(Op.XOR, args),
    "eq": lambda assembler, args: assembler.cover(args, Cover(("0" * len(args), "1" * len(args)))),
    "impl": lambda assembler, args: assembler.gate(Op.OR, (args[0] ^ 1, args[1])),
    "ite": lambda assembler, args: assembler.cover(args, Cover(("11-", "0-1"))),
}
