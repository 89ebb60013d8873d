"""The ways in which a circuit lies in a transformer. Tools ask only what `Layout` declares."""

from pausecomp.models.layouts.base import Layout, Token
from pausecomp.models.layouts.chain import ChainLayout
from pausecomp.models.layouts.gates import GatesLayout
from pausecomp.models.layouts.wide import WideLayout
from pausecomp.models.layouts.wires import WiresLayout
from pausecomp.models.layouts.wiring import NOWHERE, Wiring

__all__ = ["LAYOUTS", "NOWHERE", "Layout", "Token", "Wiring"]

LAYOUTS: dict[str, type[Layout]] = {
    layout.name: layout for layout in (WiresLayout, GatesLayout, ChainLayout, WideLayout)
}
