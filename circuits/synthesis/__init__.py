"""Logic synthesis through ABC. Nothing that comes from here is known to be right until it has been proved."""

from circuits.synthesis.abc import HOW_TO_GET_ABC, Workbench, find_abc, for_abc
from circuits.synthesis.walk import walk

__all__ = ["HOW_TO_GET_ABC", "Workbench", "find_abc", "for_abc", "walk"]
