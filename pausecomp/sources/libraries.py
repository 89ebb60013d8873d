"""Circuits from and to other libraries' objects. Kept apart, because networkx takes a while to import."""

from circuits.eda import from_pyeda
from circuits.graphs import from_networkx, to_networkx

__all__ = ["from_networkx", "from_pyeda", "to_networkx"]
