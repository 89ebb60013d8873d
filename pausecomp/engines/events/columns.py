"""The position table by columns. A column has few distinct values, so the arithmetic is done on those alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.core.arithmetic import Arithmetic
from pausecomp.core.transformer import Transformer

BLOCK = 4096  # rows transposed at a time, to stay in the cache


@dataclass(frozen=True)
class Column:
    """Position i holds values[codes[i]]."""

    codes: NDArray[np.unsignedinteger]
    values: Tensor


def to_numpy(x: Tensor) -> NDArray:
    return (x.float() if x.dtype == torch.bfloat16 else x).detach().numpy()


def columns(transformer: Transformer) -> list[Column]:
    """Each channel after the embedding of token 0."""
    assert transformer.positions is not None
    table = transformer.positions.detach()
    by_channel = np.empty(table.shape[::-1], dtype=to_numpy(table[:1]).dtype)
    for start in range(0, len(table), BLOCK):
        by_channel[:, start : start + BLOCK] = to_numpy(table[start : start + BLOCK]).T
    result = []
    for entries, embedded in zip(by_channel, transformer.embedding[0], strict=True):
        distinct = np.unique([entries.min(), entries.max()])
        codes = (entries != distinct[0]).view(np.uint8)
        if np.count_nonzero(codes) not in (0, np.count_nonzero(entries == distinct[-1])):
            distinct = np.unique(entries)
            codes = np.searchsorted(distinct, entries).astype(np.min_scalar_type(len(distinct)))
        result.append(Column(codes, transformer.arithmetic.add(embedded, torch.from_numpy(distinct).to(table.dtype))))
    return result


def group(parts: Iterable[Column], length: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The distinct rows, in lexicographic order of their codes: a position that has each, and each position's row."""
    packed, radix = np.zeros(length, dtype=np.int64), 1
    for column in parts:
        if len(column.values) > 1:
            if radix * len(column.values) >= 2**62:
                packed, radix = np.unique(packed, return_inverse=True)[1], length
            packed *= len(column.values)
            packed += column.codes
            radix *= len(column.values)
    _, first, row = np.unique(packed, return_index=True, return_inverse=True)
    return first, row


def project(arithmetic: Arithmetic, table: Sequence[Column], matrix: Tensor) -> list[Column]:
    """The columns of table × matrixᵀ."""
    length, result = len(table[0].codes), []
    for weights in matrix:
        read = weights.nonzero()[:, 0].tolist() or [0]
        if len(read) == 1:
            codes, rows = table[read[0]].codes, table[read[0]].values[:, None]
        else:
            first, row = group((table[channel] for channel in read), length)
            codes = row.astype(np.uint32)
            rows = torch.stack([table[c].values[table[c].codes[first].astype(np.int64)] for c in read], dim=1)
        result.append(Column(codes, arithmetic.linear(rows, weights[None, read])[:, 0]))
    return result
