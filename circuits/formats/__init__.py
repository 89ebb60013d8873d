"""Circuit files. Each reader fills a `Netlist`, which `link` checks and sorts into a `Circuit`."""

from circuits.formats.reading import parse, recognise

__all__ = ["parse", "recognise"]
