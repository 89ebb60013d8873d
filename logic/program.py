"""A program: named lines over an alphabet, the formula that accepts, and a language model's `next` rules."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from logic.syntax import Flat, Kind, Node, flatten, unflatten, walk
from logic.words import EOS, read_alphabet, show_alphabet
from pausecomp.basics.errors import InputError

if TYPE_CHECKING:
    from logic.regular import Automaton

KEYWORDS = ("and", "or", "not", "true", "false", "mod", "prev", "min", "max")
NAME = r"""[^\W\d]\w*_\{[^\s{}]+\}|[A-Z]_[()\[\]]|[^\W\d][\w']*"""  # the paper has names such as C_( and C_{ab}


@dataclass(frozen=True)
class Line:
    """`name := node`. In a `next` rule the name is a symbol, or EOS."""

    name: str
    node: Node


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """A K_t[#] formula or C-RASP program. Make one with `ProgramBuilder`, or read a file."""

    name: str
    alphabet: tuple[str, ...]
    lines: tuple[Line, ...]  # in order; the last Boolean one decides acceptance
    next: tuple[Line, ...] = ()  # a symbol without a rule is never allowed; no rules: not a language model
    filename: str = ""
    automaton: "Automaton | None" = None  # of the same language, if it came from one; it only helps to draw words

    def __post_init__(self) -> None:
        object.__setattr__(self, "alphabet", read_alphabet(self.alphabet))
        if not any(line.node.is_formula for line in self.lines):
            raise InputError("no line is Boolean, so nothing decides acceptance; end with one, as in `x > 0`")
        for group in (self.lines, self.next):
            if len({line.name for line in group}) < len(group):
                raise InputError("two lines, or two `next` rules, have the same name; keep one of them")
        if not all(rule.node.is_formula for rule in self.next):
            raise InputError("a `next` rule needs a Boolean, but this is a count; compare it, as in `x > 0`")
        known = set(self.alphabet)
        for symbol in _mentioned(self.nodes) + [rule.name for rule in self.next if rule.name != EOS]:
            if symbol not in known:
                raise InputError(f"unknown symbol {symbol!r}; the alphabet is: {show_alphabet(self.alphabet)}")

    def __repr__(self) -> str:
        return f"<Program {self.name!r}: {len(self.alphabet)} symbols, modal depth {self.modal_depth}>"

    def __reduce__(self) -> tuple[Any, ...]:
        flat, places = flatten(self.nodes)
        groups = [[(line.name, places[line.node]) for line in group] for group in (self.lines, self.next)]
        return _unpickle, (self.name, self.alphabet, flat, groups, self.filename, self.automaton)

    @cached_property
    def accept_line(self) -> Line:
        return [line for line in self.lines if line.node.is_formula][-1]

    @property
    def accept(self) -> Node:
        """The formula that, at the last position, decides acceptance."""
        return self.accept_line.node

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """Every node of every line and rule, used or not, arguments first."""
        return tuple(walk(line.node for line in self.lines + self.next))

    @property
    def modal_depth(self) -> int:
        """The deepest nesting of `#` and `prev` in the accepting formula and the `next` rules."""
        return max(line.node.depth for line in (self.accept_line, *self.next))

    @cached_property
    def named(self) -> dict[str, Node]:
        """The lines by name."""
        return {line.name: line.node for line in self.lines}


def is_name(name: str) -> bool:
    """Whether a line can be called this in a .crasp file."""
    runs_into_a_bracket = re.fullmatch("[A-Z]_", name)
    return bool(re.fullmatch(NAME, name)) and name not in KEYWORDS and not runs_into_a_bracket


def fresh_name(name: str, taken: Container[str]) -> str:
    """The name, with a number after it if it is taken."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def implied_alphabet(lines: Sequence[Line], rules: Sequence[Line]) -> tuple[str, ...]:
    """The symbols that a program mentions, sorted."""
    tested = _mentioned(walk(line.node for line in (*lines, *rules)))
    return tuple(sorted({*tested, *(rule.name for rule in rules)} - {EOS}))


def _mentioned(nodes: Iterable[Node]) -> list[str]:
    return [node.value for node in nodes if node.kind is Kind.SYMBOL]


def _unpickle(name: str, alphabet: tuple[str, ...], flat: Flat, groups: list[Any], *rest: Any) -> Program:
    nodes = unflatten(flat)
    lines, rules = (tuple(Line(label, nodes[place]) for label, place in group) for group in groups)
    return Program(name, alphabet, lines, rules, *rest)
