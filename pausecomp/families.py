"""`name:args`, the way to write a family of circuits or programs wherever a source is taken."""

import inspect
import re
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any

import circuits.families
import logic.families
from circuits import Circuit
from logic import Program
from logic.words import read_alphabet, show_alphabet
from pausecomp.errors import InputError
from pausecomp.limits import current


@dataclass(frozen=True)
class Family:
    name: str
    build: Callable[..., Circuit | Program]
    summary: str
    kind: str
    depth: str
    size: str

    @property
    def parameters(self) -> list[inspect.Parameter]:
        every = inspect.signature(self.build, eval_str=True).parameters.values()
        return [parameter for parameter in every if parameter.kind is not parameter.KEYWORD_ONLY]

    @property
    def usage(self) -> str:
        """Optional parameters are in brackets, with their default if it is a fixed value."""
        required = [p.name for p in self.parameters if p.default is p.empty]
        optional = [
            p.name if p.default in (None, "") else f"{p.name}={p.default}"
            for p in self.parameters
            if p.default is not p.empty
        ]
        extra = f"[{',' * bool(required)}{','.join(optional)}]" if optional else ""
        return f"{self.name}:{','.join(required)}{extra}"

    def __call__(self, arguments: dict[str, str]) -> Circuit | Program:
        """Build the member with these arguments, given by name as text."""
        values: dict[str, Any] = {}
        for parameter in self.parameters:
            if parameter.name in arguments:
                values[parameter.name] = self.value_of(parameter, arguments[parameter.name])
            elif parameter.default is parameter.empty:
                raise InputError(f"{self.name} needs a value for {parameter.name}; write {self.usage}")
        if "max_gates" in inspect.signature(self.build).parameters:
            return self.build(**values, max_gates=current().gates)
        return self.build(**values, max_cases=current().cases)

    def bind(self, texts: list[str]) -> dict[str, str]:
        """Give each argument, written `value` or `name=value`, its parameter's name."""
        names, bound = [parameter.name for parameter in self.parameters], {}
        for place, text in enumerate(texts):
            named = re.fullmatch(r"\s*([A-Za-z_]+)\s*=(.*)", text, re.DOTALL)
            if not named and place >= len(names):
                raise InputError(f"{self.name} was given too many arguments; write {self.usage}")
            name, value = (named[1].lower(), named[2]) if named else (names[place], text)
            if name not in names:
                raise InputError(f"{self.name} has no parameter {name}; write {self.usage}")
            if name in bound:
                raise InputError(f"{self.name} was given {name} twice; write {self.usage}")
            bound[name] = value.strip()
        return bound

    def value_of(self, parameter: inspect.Parameter, text: str) -> Any:
        """An argument as the parameter's type wants it."""
        choices = typing.get_args(parameter.annotation)
        if int not in (parameter.annotation, *choices):
            return text.lower() if text.lower() in choices else text
        if not re.fullmatch(r"[-+]?[0-9]{1,100}", text.replace("_", "")):
            raise InputError(f"{self.name}: {parameter.name} must be a whole number, not {text!r:.40}")
        return int(text.replace("_", ""))


@cache
def families() -> dict[str, Family]:
    known: dict[str, Any] = {**circuits.families.FAMILIES, **logic.families.FAMILIES}
    return {name: Family(name, f.build, f.summary, f.kind, f.depth, f.size) for name, f in known.items()}


def find(spec: str) -> Family | None:
    """The family that `name` or `name:args` belongs to."""
    return families().get(spec.partition(":")[0].strip().lower().replace("_", "-"))


def build(spec: str, alphabet: str | Sequence[str] | None = None) -> Circuit | Program:
    family, (name, _, arguments) = find(spec), spec.partition(":")
    if family is None:
        close = get_close_matches(name.lower(), families(), n=1)
        remedy = f"did you mean {close[0]}?" if close else "check the path, or see pausecomp families"
        raise InputError(f"{spec}: there is no such file or family; {remedy}")
    bound = family.bind(arguments.split(",") if arguments.strip() else [])
    if alphabet is not None and any(parameter.name == "alphabet" for parameter in family.parameters):
        bound.setdefault("alphabet", " ".join(read_alphabet(alphabet)))
    built = family(bound)
    if alphabet is not None and isinstance(built, Program) and set(built.alphabet) != set(read_alphabet(alphabet)):
        raise InputError(f"{spec} has the alphabet {show_alphabet(built.alphabet)}; leave out --alphabet")
    return built
