"""The one place where a circuit is rewritten in other gates: simpler ones, thresholds or lookup tables."""

from circuits.rewrite.basic import expand, to_aig
from circuits.rewrite.cubes import disjoint_cubes, irredundant_cubes
from circuits.rewrite.normal import Normal, normalize
from circuits.rewrite.tables import Tables, as_tables, to_tables
from circuits.rewrite.thresholds import Thresholds, to_thresholds
from circuits.rewrite.trees import merge_trees

__all__ = [
    "Normal",
    "Tables",
    "Thresholds",
    "as_tables",
    "disjoint_cubes",
    "expand",
    "irredundant_cubes",
    "merge_trees",
    "normalize",
    "to_aig",
    "to_tables",
    "to_thresholds",
]
