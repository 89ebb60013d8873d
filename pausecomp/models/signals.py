"""Where the lines of a program live in its model. This is part of the model file, so loading checks every field."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from pausecomp.core.transformer import Transformer
from pausecomp.engines.probes import STAGES

FORCE_RANGE = 64  # a count can be forced to any integer up to this size


class Site(NamedTuple):
    """The signal is `channel` / `scale` there, and the other channel of the pair holds its negation."""

    layer: int
    stage: str
    channel: int
    scale: int


@dataclass(frozen=True)
class Signal:
    """A line, or with `keep_all` any subformula or count."""

    name: str
    boolean: bool
    reads: tuple[str, ...] = ()  # the signals that it is defined from
    sites: tuple[Site, ...] = ()  # none if it was folded away; a count has one in each stage that needs it
    polarity: int = 1
    at_start: int = 0  # its value at BOS, which `force` leaves in place
    forceable: bool = False


def read_signal(described: dict[str, Any], transformer: Transformer) -> Signal:
    """The inverse of `dataclasses.asdict`, after a trip through JSON."""
    sites = tuple(Site(*site) for site in described["sites"])
    signal = Signal(**{**described, "reads": tuple(described["reads"]), "sites": sites})
    sound = (
        all(isinstance(name, str) for name in (signal.name, *signal.reads))
        and type(signal.boolean) is type(signal.forceable) is bool
        and type(signal.at_start) is type(signal.polarity) is int
        and abs(signal.polarity) == 1
        and (bool(sites) or not signal.forceable)
        and all(_is_inside(site, transformer) for site in sites)
    )
    if not sound:
        raise ValueError(f"the entry of the signal {signal.name!r} is not valid")
    return signal


def _is_inside(site: Site, transformer: Transformer) -> bool:
    return (
        type(site.layer) is type(site.channel) is type(site.scale) is int
        and site.stage in STAGES
        and (site.stage == "attention") <= site.layer <= transformer.depth
        and all(0 <= channel | 1 < transformer.width for channel in (site.channel, site.scale))
    )
