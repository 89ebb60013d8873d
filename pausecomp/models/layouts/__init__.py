"""The ways in which a circuit lies in a transformer. Tools ask only what `Layout` declares."""

from pausecomp.models.layouts.base import Layout, Token
from pausecomp.models.layouts.wiring import NOWHERE, Wiring

__all__ = ["NOWHERE", "Layout", "Token", "Wiring"]
