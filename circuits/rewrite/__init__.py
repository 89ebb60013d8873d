"""The one place where thresholds, covers and XORs are expanded into simpler gates."""

from circuits.rewrite.basic import expand, to_aig
from circuits.rewrite.normal import Normal, normalize
from circuits.rewrite.thresholds import Thresholds, to_thresholds

__all__ = ["Normal", "Thresholds", "expand", "normalize", "to_aig", "to_thresholds"]
