"""Rows of bits as numbers, to compare circuits with arithmetic."""

from collections import defaultdict


def bus_values(names, rows):
    """For each row, the value of each bus. The port `a[k]` is worth 2^k."""
    for row in rows.tolist():
        buses = defaultdict(int)
        for name, bit in zip(names, row, strict=True):
            bus, _, place = name.partition("[")
            buses[bus] |= bit << int(place[:-1] or 0)
        yield buses
