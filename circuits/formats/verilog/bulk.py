"""What `stamps` needs to know of Verilog. A statement has a stamp if it drives single bits from single bits."""

import re
from collections.abc import Callable

from circuits.formats import stamps
from circuits.formats.netlist import Netlist
from circuits.formats.verilog.tokens import KEYWORDS

_PUNCTUATION = '!"#%&()*+,-/:;<=>@^`{|}~'
_WORD = re.compile(rf"[^\s{re.escape(_PUNCTUATION)}]+")
# An identifier, one bit of a bus, or an escaped name that could not be written without its backslash.
_NAME = re.compile(r"[A-Za-z_][\w$]*+(?:\[[0-9]{1,9}\])?|\\(?![A-Za-z_][\w$]*+\Z).+")
_AFTER_A_RANGE = re.compile(r":\s*+-?[0-9]++\s*+\]([^;\[]*+)")
_WIRE = rf"\s*+(?:{stamps.BLANK}|\\{stamps.BLANK}\s)\s*+"
_WIRES = re.compile(rf"\s*+wire(?=\s){_WIRE}(?:,{_WIRE})*+;")  # a net of one bit needs no declaration


class NoSingleBit(Exception):
    """A name in a run has turned out to be a bus, or a bit that its bus lacks."""


def runs(text: str, read: Callable[[str], Netlist | None]) -> dict[int, stamps.Run]:
    """By where they start. Every word that may declare a bus stays in its shapes, which then have no stamps."""
    reserved = KEYWORDS.union(_WORD.findall(" ".join(_AFTER_A_RANGE.findall(text))))

    def is_name(word: str) -> object:
        return word not in reserved and _NAME.fullmatch(word)

    dialect = stamps.Dialect(_PUNCTUATION, ";", is_name, read, pace=4e-7, escape="\\", idle=_WIRES)
    return {run.start: run for run in stamps.runs(text, dialect)}
