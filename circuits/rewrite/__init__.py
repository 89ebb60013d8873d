"""The one place where a circuit is rewritten in other gates: simpler ones, thresholds or lookup tables."""

from circuits.rewrite.basic import expand, to_aig
from circuits.rewrite.cubes import disjoint_cubes, irredundant_cubes
from circuits.rewrite.normal import Normal, normalize
from circuits.rewrite.tables import Tables, to_tables
from circuits.rewrite.thresholds import Thresholds, to_thresholds

__all__ = [
    "Normal",
    "Tables",
    "Thresholds",
    "disjoint_cubes",
    "expand",
    "irredundant_cubes",
    "normalize",
    "to_aig",
    "to_tables",
    "to_thresholds",
]
