"""`name:args`, the way to write a family of circuits or programs wherever a source is taken."""

from collections.abc import Sequence
from difflib import get_close_matches

import circuits.families
import logic.families
from circuits import Circuit
from logic import Program
from logic.words import read_alphabet, show_alphabet
from pausecomp.basics.errors import InputError
from pausecomp.basics.family import Family


def families() -> dict[str, Family[Circuit | Program]]:
    return {**circuits.families.FAMILIES, **logic.families.FAMILIES}


def find(spec: str) -> Family[Circuit | Program] | None:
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
