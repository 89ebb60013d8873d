"""A family of circuits or programs: a function whose annotated parameters a user gives as text."""

import inspect
import re
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pausecomp.basics.errors import InputError

Member = TypeVar("Member", covariant=True)


@dataclass(frozen=True)
class Family(Generic[Member]):
    name: str
    build: Callable[..., Member]
    summary: str
    kind: str  # the class that its members belong to
    depth: str  # for circuits, in threshold gates under the default lowering; less for the smallest n
    size: str  # in wires, or in terms

    @property
    def parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.build, eval_str=True).parameters.values())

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

    def __call__(self, arguments: dict[str, str]) -> Member:
        """Build the member with these arguments, given by name as text."""
        values: dict[str, Any] = {}
        for parameter in self.parameters:
            if parameter.name in arguments:
                values[parameter.name] = self.value_of(parameter, arguments[parameter.name])
            elif parameter.default is parameter.empty:
                raise InputError(f"{self.name} needs a value for {parameter.name}; write {self.usage}")
        return self.member(values)

    def member(self, values: dict[str, Any]) -> Member:
        return self.build(**values)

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


def by_name(*families: Family[Member]) -> dict[str, Family[Member]]:
    return {family.name: family for family in families}
