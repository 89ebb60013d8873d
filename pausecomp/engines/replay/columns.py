"""The position table by columns. A column has few distinct values, so the arithmetic is done on those alone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pausecomp.engines.replay.calculator import Array, Calculator, Matrix

BLOCK = 4096  # rows transposed at a time, to stay in the cache
Codes = NDArray[np.integer]


@dataclass(frozen=True)
class Column:
    """Position i holds values[codes[i]]."""

    codes: Codes
    values: Array


def columns(calculator: Calculator, table: Array, added: Array, channels: list[int]) -> dict[int, Column]:
    """Some channels of `table` + `added`."""
    by_channel = np.empty((table.shape[1], len(table)), dtype=table.dtype)
    for start in range(0, len(table), BLOCK):
        by_channel[:, start : start + BLOCK] = table[start : start + BLOCK].T
    result = {}
    for channel in channels:
        column = coded(by_channel[channel])
        codes = column.codes
        if codes.itemsize == table.itemsize:  # a table can be a good part of the memory
            codes = by_channel[channel].view(codes.dtype)
            codes[:] = column.codes
        result[channel] = Column(codes, calculator.finish(column.values.astype(calculator.dtype) + added[channel]))
    return result


def coded(entries: Array) -> Column:
    if not len(entries):
        return Column(np.zeros(0, dtype=np.uint8), entries)
    low, high = entries.min(), entries.max()
    codes = entries != low
    if low == high or np.count_nonzero(codes) == np.count_nonzero(entries == high):
        return Column(codes.view(np.uint8), np.array([low, high][: 1 + int(low != high)], dtype=entries.dtype))
    if entries.dtype.kind == "i" and int(high) - int(low) < 1 << 16:
        some, row = _numbered(np.subtract(entries, low, dtype=np.int64), int(high) - int(low) + 1)
        return Column(row, entries[some])
    distinct = np.unique(entries)
    return Column(np.searchsorted(distinct, entries).astype(np.min_scalar_type(len(distinct))), distinct)


def group(parts: Iterable[Column], length: int) -> tuple[NDArray[np.intp], Codes]:
    """The distinct rows: a position that has each, and each position's row."""
    packed: Codes = np.zeros(length, dtype=np.uint8)
    radix = 1
    for column in parts:
        if len(column.values) > 1:
            if radix * len(column.values) >= 2**62:
                some, packed = _numbered(packed, radix)
                radix = len(some)
            radix *= len(column.values)
            packed = packed.astype(np.min_scalar_type(radix) if radix < 2**32 else np.int64, copy=False)
            packed *= len(column.values)
            np.add(packed, column.codes, out=packed, casting="unsafe")
    return _numbered(packed, radix)


def _numbered(packed: Codes, radix: int) -> tuple[NDArray[np.intp], Codes]:
    if radix > 4 * len(packed) + (1 << 16):
        _, some, row = np.unique(packed, return_index=True, return_inverse=True)
        return some, row
    some = np.full(radix, -1)
    for start in range(0, len(packed), 16 * BLOCK):
        part = packed[start : start + 16 * BLOCK]
        some[part] = np.arange(start, start + len(part))
    present = some >= 0
    if present.all():
        return some, packed
    return some[present], (present.cumsum() - 1).astype(np.min_scalar_type(np.count_nonzero(present)))[packed]


def project(calculator: Calculator, table: Mapping[int, Column], matrix: Matrix, row: int, length: int) -> Column:
    """One column of table × matrixᵀ."""
    entries = slice(matrix.starts[row], matrix.starts[row + 1])
    read = [table[channel] for channel in matrix.channels[entries].tolist()]
    if len(read) == 1:
        codes, values = read[0].codes, read[0].values[None]
    else:
        some, codes = group(read, length)
        values = np.array([column.values[column.codes[some]] for column in read], calculator.dtype)
        values = values.reshape(len(read), len(some))
    addends = calculator.multiply(values, matrix.weights[entries, None])
    return Column(codes, calculator.sum(np.zeros(values.shape[1], calculator.dtype), addends))
