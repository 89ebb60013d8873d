"""The one list of layouts. It names their classes by path, because options are checked before torch is imported."""

from pkgutil import resolve_name
from typing import Any, NamedTuple


class Traits(NamedTuple):
    layout: str  # the `Layout`, which says what the tokens and channels stand for
    design: str  # the `Design`, which writes the weights
    lut: int | None = None  # the size of its tables by default, if it holds nothing but tables
    splits_tables: bool = False  # whether --lut ends in threshold gates again, so that --lowering still matters
    has_addresses: bool = True  # whether --radix matters
    any_depth: bool = False  # whether the circuit's depth costs nothing, so that it is mapped for the fewest tables
    is_recurrent: bool = False  # whether it takes a clocked design whole, and runs for any number of cycles
    model: str = "pausecomp.models.circuit:CircuitModel"

    def load(self, part: str) -> Any:
        return resolve_name(getattr(self, part))


_LAYOUT, _DESIGN = "pausecomp.models.layouts", "pausecomp.lowering.circuit"
DEFAULT_LAYOUT = "wires"
TRAITS = {
    "wires": Traits(f"{_LAYOUT}.wires:WiresLayout", f"{_DESIGN}.wires:WiresDesign", splits_tables=True),
    "gates": Traits(f"{_LAYOUT}.gates:GatesLayout", f"{_DESIGN}.lookup:GatesDesign", lut=4),
    "chain": Traits(f"{_LAYOUT}.chain:ChainLayout", f"{_DESIGN}.lookup:ChainDesign", lut=4, any_depth=True),
    "wide": Traits(f"{_LAYOUT}.wide:WideLayout", f"{_DESIGN}.wide:WideDesign", has_addresses=False),
    "recurrent": Traits(
        f"{_LAYOUT}.recurrent:RecurrentLayout",
        f"{_DESIGN}.recurrent:RecurrentDesign",
        lut=4,
        any_depth=True,
        is_recurrent=True,
        model="pausecomp.models.recurrent:RecurrentModel",
    ),
}
