"""The automaton of the words that `re.fullmatch` accepts.

Python's own parser reads the expression, and its own matcher says which symbols a class holds and where an anchor does.
So syntax, escapes and flags cannot differ from Python's. What is left is Thompson's construction and the subsets.
"""

import re
import string
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from logic.regular.automaton import Automaton, explore, minimal
from logic.words import EMPTY, read_alphabet, show_alphabet
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.limits import check_limit

_REFUSED = {
    "GROUPREF": "a back-reference, which no finite automaton can follow; write out the alternatives",
    "GROUPREF_EXISTS": "a condition on a group; write out the alternatives",
    "POSSESSIVE_REPEAT": "a possessive repeat, such as *+, whose words depend on the order of matching; "
    "for a union, write | in place of +",
    "ATOMIC_GROUP": "an atomic group, whose words depend on the order of matching; use a plain group",
}
_LOOK_AROUND = "a look-ahead or look-behind; write the language without it, or give its automaton to from_dfa"
_NO_BLANKS = "a blank or a control character, which cannot be a symbol; remove it"
_NAMED_CLASSES = {"CATEGORY_DIGIT": string.digits, "CATEGORY_WORD": string.ascii_letters + string.digits + "_"}
_END = 0

_State = tuple[frozenset[int], str]
"""The places that the word has reached, and a stand-in for its last symbol."""


def of_expression(text: str, alphabet: str | Sequence[str] | None = None) -> Automaton:
    """Without an alphabet, it is the symbols that the expression lists."""
    if not isinstance(text, str):
        raise InputError(f"a regular expression is text, not {type(text).__name__}")
    name = text if text and text.isprintable() else repr(text)
    name = name if len(name) <= 60 else f"{name[:57]}..."
    try:
        parsed = _parser.parse(text)
        places = _Places(name, parsed)
    except (re.error, OverflowError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{name} is not a regular expression in Python's syntax: {error}") from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply; remove some brackets") from None
    symbols = places.alphabet(alphabet)
    if "Σ" in symbols and alphabet is None:
        remedy = "for any symbol, write . and give --alphabet"
        warnings.warn(f"in {name}, Σ is a symbol like the others; {remedy}", Notice, stacklevel=2)
    # One symbol stands for all those that the same classes hold.
    traits = [(_stand_in(symbol), *(bool(test.match(symbol)) for test in places.classes)) for symbol in symbols]
    kinds = dict(zip(traits, symbols, strict=True))
    start: _State = (frozenset([places.start]), "")
    states, table = explore(name, start, lambda state: places.step(state, list(kinds.values())))
    accepting = [_END in places.closure(state, "") for state in states]
    return minimal(name, symbols, list(map(list(kinds).index, traits)), table, accepting)


def about_unions(text: str) -> str:
    """What to add to a refusal if the expression may be in the notation of textbooks, as (ab+ba)* is."""
    if "|" in text or not re.search(r"\+\s*[\w(]", text) or re.search(r"\+\s*($|\))", text):
        return ""
    return "; if + stands for a union, write | in its place, since Python's + means one or more"


def _stand_in(symbol: str) -> str:
    """An anchor only asks whether its neighbours are word characters, of ASCII or of Unicode."""
    return "a" if re.match(r"(?a)\w", symbol) else "é" if re.match(r"\w", symbol) else "-"


class _Places:
    """A nondeterministic automaton. A place reads a symbol, tests an anchor, or only leads on."""

    def __init__(self, name: str, parsed: Any) -> None:
        self._name, self._spent = name, 0
        self._following: list[list[int]] = [[]]
        self._reads: dict[int, re.Pattern[str]] = {}
        self._anchors: dict[int, re.Pattern[str]] = {}
        self.classes: dict[re.Pattern[str], list[tuple[Any, Any]]] = {}  # with the parser's items in each
        self._compiled = cache(self._compile)
        self.start = self._sequence(parsed, parsed.state.flags, _END)

    def _refuse(self, what: str) -> InputError:
        return InputError(f"{self._name} has {what}")

    def _spend(self, places: int) -> None:
        self._spent += places
        check_limit("cases", self._spent, f"{self._name}: its automaton", "use smaller repeats")

    def _place(self, *following: int) -> int:
        self._spend(1)
        self._following.append(list(following))
        return len(self._following) - 1

    def _sequence(self, items: Any, flags: int, after: int) -> int:
        """The place from which the items lead to `after`."""
        for operator, argument in reversed(items.data):
            after = self._item(operator, argument, flags, after)
        return after

    def _item(self, operator: Any, argument: Any, flags: int, after: int) -> int:
        match str(operator):
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN" | "AT" as kind:
                test = self._compiled(operator, tuple(argument) if kind == "IN" else argument, flags)
                place = self._place(after)
                (self._anchors if kind == "AT" else self._reads)[place] = test
                return place
            case "BRANCH":
                return self._place(*(self._sequence(branch, flags, after) for branch in argument[1]))
            case "SUBPATTERN":
                _, added, removed, items = argument
                return self._sequence(items, _compiler._combine_flags(flags, added, removed), after)
            case "MAX_REPEAT" | "MIN_REPEAT":  # a lazy repeat matches the same whole words
                least, most, items = argument
                self._spend(least if most is _parser.MAXREPEAT else most)
                place = self._place(after)
                if most is _parser.MAXREPEAT:
                    self._following[place].append(self._sequence(items, flags, place))
                else:
                    for _ in range(most - least):
                        place = self._place(after, self._sequence(items, flags, place))
                for _ in range(least):
                    place = self._sequence(items, flags, place)
                return place
            case other:
                raise self._refuse(_REFUSED.get(other, _LOOK_AROUND))

    def _compile(self, operator: Any, argument: Any, flags: int) -> re.Pattern[str]:
        state = _parser.State()
        state.flags = flags
        test: re.Pattern[str] = _compiler.compile(_parser.SubPattern(state, [(operator, argument)]))
        if str(operator) != "AT":
            self.classes[test] = list(argument) if str(operator) == "IN" else [(operator, argument)]
        return test

    def alphabet(self, given: str | Sequence[str] | None) -> tuple[str, ...]:
        symbols = None if given is None else read_alphabet(given)
        if symbols and max(map(len, symbols)) > 1:
            raise InputError(f'a symbol of {self._name} is one character; put blanks between them, as in "a b"')
        listed = {symbol for test in self.classes for symbol in self._listed(test, symbols)}
        if not symbols and not listed:
            raise self._refuse('no symbols; list some, as in --alphabet "a b"')
        return symbols or tuple(sorted(listed))

    def _listed(self, test: re.Pattern[str], alphabet: tuple[str, ...] | None) -> Iterator[str]:
        """The symbols that a class lists. With an alphabet, only those named one by one, which must be in it."""
        for operator, argument in self.classes[test]:
            kind = str(argument if str(operator) == "CATEGORY" else operator)
            if kind == "CATEGORY_SPACE":
                raise self._refuse(_NO_BLANKS)
            if kind == "LITERAL":
                listed = chr(argument)
            elif alphabet and kind == "NEGATE":
                return
            elif alphabet:
                continue
            elif kind == "RANGE":
                self._spend(16 * (argument[1] - argument[0]))
                listed = "".join(map(chr, range(argument[0], argument[1] + 1)))
            elif not (listed := _NAMED_CLASSES.get(kind, "")):
                raise self._refuse('a class such as . or [^a], which needs all the symbols; give --alphabet "a b"')
            if EMPTY in listed:
                raise self._refuse(f"{EMPTY}, which cannot be a symbol; for the empty word, write ()")
            if " " in listed or not listed.isprintable():
                raise self._refuse(_NO_BLANKS + about_unions(self._name))
            cases = {*listed, *(listed.lower() + listed.upper() if test.flags & re.IGNORECASE else "")}
            if alphabet and cases.isdisjoint(alphabet):
                raise self._refuse(f"the unknown symbol {listed!r}; the alphabet is: {show_alphabet(alphabet)}")
            yield from filter(test.match, cases)

    def closure(self, state: _State, coming: str) -> set[int]:
        """The places that the state leads to without reading. `coming` is the next symbol, or nothing at the end."""
        places, last = state
        reached, pending = set(places), list(places)
        while pending:
            place = pending.pop()
            anchor = self._anchors.get(place)
            if place not in self._reads and (anchor is None or anchor.match(last + coming, len(last))):
                pending += [other for other in self._following[place] if other not in reached]
                reached.update(self._following[place])
        return reached

    def step(self, state: _State, symbols: list[str]) -> Iterator[_State]:
        readers: dict[str, dict[re.Pattern[str], list[int]]] = {}  # by stand-in, the places that follow each class
        for symbol in symbols:
            coming = _stand_in(symbol) if self._anchors else ""
            if coming not in readers:
                readers[coming], closure = {}, self.closure(state, coming)
                self._spend(len(closure) // 4)
                for place in closure & self._reads.keys():
                    readers[coming].setdefault(self._reads[place], []).extend(self._following[place])
            yield frozenset(p for test, places in readers[coming].items() if test.match(symbol) for p in places), coming
