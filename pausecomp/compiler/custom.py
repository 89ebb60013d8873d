"""A model of words from a user's own real-valued tensors."""

import re
import warnings
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from logic import read_alphabet
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.limits import check_limit
from pausecomp.basics.options import FLOATS, Options, check_flags
from pausecomp.core.arithmetic import Arithmetic, Fixed, named
from pausecomp.core.transformer import Head, Layer, Linear, Norm, Transformer
from pausecomp.models.program import BOS, ProgramModel

Shape = tuple[int | str, ...]  # a word stands for any size above 0
_NUMBER = "(0|[1-9][0-9]{0,8})"
_NAMES = (
    "embedding",
    "positions",
    *(f"layers.N.heads.N.{part}" for part in ("query", "key", "value", "offset")),
    *(f"layers.N.norms.{norm}.{part}" for norm in "01" for part in ("gain", "bias")),
    *(
        f"{linear}.{part}"
        for linear in ("layers.N.hidden", "layers.N.output", "readout")
        for part in ("weight", "bias")
    ),
)
_KNOWN = re.compile("|".join(re.escape(name).replace("N", _NUMBER) for name in _NAMES))


def from_tensors(
    tensors: Mapping[str, Any],
    *,
    alphabet: str | Sequence[str],
    precision: str,
    rounding: str = "zero",
    accumulate: str = "exact",
    periodic: bool = False,
    repeats: int = 1,
    language_model: bool = False,
    name: str = "transformer",
) -> ProgramModel:
    """A causal transformer with these weights, rounded into `precision`. It reads BOS and then a word.

    `tensors` holds tensors, arrays or nested lists of real numbers, by name. Layers and heads are numbered from 0.

        embedding                       (symbols + 1, width): the alphabet in its order, and then BOS
        positions                       (rows, width), optional; row 0 is for BOS; repeats if `periodic`
        layers.L.heads.H.value          (width, width)
        layers.L.heads.H.query, .key    (size, width); without them attention is uniform
        layers.L.heads.H.offset         a whole number, optional: the head sees only that many positions back
        layers.L.hidden.weight, .bias   (units, width) and (units,); optional, together with the next
        layers.L.output.weight, .bias   (width, units) and (width,)
        layers.L.norms.N.gain, .bias    (width,); N is 0 after attention and 1 after the network; both or neither
        readout.weight, .bias           (outputs, width) and (outputs,); an output is true where it is above 0

    A missing bias is 0. The layers are run `repeats` times over. The readout of a `language_model` ends with a row for
    each symbol and one for EOS.
    """
    check_flags(periodic=periodic, language_model=language_model)
    if not isinstance(name, str):
        raise InputError(f"the name of a model is text, not {name!r}")
    tokens = (*read_alphabet(alphabet), BOS)
    reader = _TensorReader(tensors, _arithmetic(precision, rounding, accumulate))
    embedding = reader.take("embedding", (len(tokens), "width"), "a row for each symbol and a last one for BOS")
    width = embedding.shape[1]
    if periodic and "positions" not in tensors:
        raise InputError("periodic=True needs the tensor positions; give it a row for each position of one period")
    transformer = Transformer(
        reader.arithmetic,
        channels=[f"x{channel}" for channel in range(width)],
        tokens=tokens,
        embedding=embedding,
        positions=reader.take("positions", ("rows", width)) if "positions" in tensors else None,
        periodic=bool(periodic),
        layers=[reader.layer(prefix, width) for prefix in reader.numbered("layers")],
        repeats=repeats,
        readout=reader.linear("readout", ("outputs", width)),
    )
    if language_model and len(transformer.readout.weight) < len(tokens):
        raise InputError("readout.weight has too few rows; end it with a row for each symbol and one for EOS")
    if reader.clamped:
        warnings.warn(
            f"values of {', '.join(reader.clamped)} lie outside the range of {reader.arithmetic.name} "
            "and were clamped; more integer bits would keep them",
            Notice,
            stacklevel=2,
        )
    return ProgramModel(transformer, name, language_model=bool(language_model))


def _arithmetic(precision: str, rounding: str, accumulate: str) -> Arithmetic:
    precision = str(precision).strip().lower()
    if precision not in FLOATS and not re.fullmatch(r"fixed:[0-9]{1,9}\.[0-9]{1,9}", precision):
        raise InputError(f"{precision!r} is not a number format; use fixed:R.S or {', '.join(FLOATS)}")
    Options(precision, rounding=rounding, accumulate=accumulate)
    return named(precision, rounding, accumulate)


class _TensorReader:
    """Checks tensors and rounds them. Each is copied, so the model shares nothing with its caller."""

    def __init__(self, tensors: Mapping[str, Any], arithmetic: Arithmetic) -> None:
        if not isinstance(tensors, Mapping):
            raise InputError("tensors must map names to tensors, as in {'embedding': ..., 'readout.weight': ...}")
        for name in tensors:
            if not isinstance(name, str) or not _KNOWN.fullmatch(name):
                (near,) = get_close_matches(str(name), _NAMES, n=1, cutoff=0)
                raise InputError(f"a model has no tensor {name!r}; the nearest name is {near.replace('N', '0')}")
        self._tensors, self.arithmetic = tensors, arithmetic
        self.clamped: list[str] = []

    def numbered(self, prefix: str) -> list[str]:
        """`prefix.0`, `prefix.1` and so on, as far as there are tensors for them."""
        numbers = {int(found[1]) for name in self._tensors if (found := re.match(rf"{prefix}\.{_NUMBER}\.", name))}
        if missing := set(range(len(numbers))) - numbers:
            raise InputError(f"there is {prefix}.{max(numbers)} but no {prefix}.{min(missing)}; number them from 0")
        return [f"{prefix}.{number}" for number in range(len(numbers))]

    def layer(self, prefix: str, width: int) -> Layer:
        heads = [self._head(head, width) for head in self.numbered(f"{prefix}.heads")]
        if self._has(f"{prefix}.hidden.", f"{prefix}.output."):
            hidden = self.linear(f"{prefix}.hidden", ("units", width))
            output = self.linear(f"{prefix}.output", (width, len(hidden.weight)))
        else:
            hidden, output = (Linear(self._zeros(m, n), self._zeros(m)) for m, n in ((1, width), (width, 1)))
        norms = [f"{prefix}.norms.{number}" for number in (0, 1) if self._has(f"{prefix}.norms.")]
        return Layer(
            heads, hidden, output, [Norm(self.take(f"{n}.gain", (width,)), self._bias(n, width)) for n in norms]
        )

    def linear(self, prefix: str, shape: Shape) -> Linear:
        weight = self.take(f"{prefix}.weight", shape)
        return Linear(weight, self._bias(prefix, len(weight)))

    def take(self, name: str, shape: Shape, meaning: str = "") -> Tensor:
        wanted = f"({', '.join(map(str, shape))}{',' * (len(shape) == 1)}){', with ' + meaning if meaning else ''}"
        if name not in self._tensors:
            raise InputError(f"the tensor {name} is missing; give one of the shape {wanted}")
        array = self._array(name)
        sizes = zip(shape, array.shape, strict=False)
        if array.ndim != len(shape) or not all(
            got > 0 if isinstance(want, str) else got == want for want, got in sizes
        ):
            raise InputError(f"{name} has the shape {array.shape}; give it the shape {wanted}")
        if isinstance(self.arithmetic, Fixed):
            fixed, extreme = self.arithmetic, max(abs(array.min().item()), abs(array.max().item()))
            self.clamped += [name] * (extreme * fixed.one > fixed.largest)
        return self.arithmetic.encode(array).clone()

    def _head(self, prefix: str, width: int) -> Head:
        query, key = self._zeros(1, width), self._zeros(1, width)
        if self._has(f"{prefix}.query", f"{prefix}.key"):
            query = self.take(f"{prefix}.query", ("size", width))
            key = self.take(f"{prefix}.key", (len(query), width))
        return Head(query, key, self.take(f"{prefix}.value", (width, width)), self._offset(f"{prefix}.offset"))

    def _offset(self, name: str) -> int | None:
        if self._tensors.get(name) is None:
            return None
        array = self._array(name)
        if array.size != 1 or array.item() < 0 or array.item() % 1:
            raise InputError(f"{name} is how many positions the head looks back; give one whole number, 0 or more")
        return int(array.item())

    def _array(self, name: str) -> NDArray[Any]:
        given = self._tensors[name]
        try:
            if isinstance(given, Tensor):
                given = given.detach().cpu().to_dense()
                given = given.double() if given.is_floating_point() else given  # NumPy has no bfloat16
            array = np.asarray(given)
        except (ValueError, TypeError, RuntimeError):
            array = np.asarray(None)
        if array.dtype.kind not in "biuf":
            raise InputError(f"{name} is not an array of real numbers; give a tensor, or lists of equal length")
        check_limit("numbers", array.size, f"the tensor {name}")
        if not np.isfinite(array).all():
            raise InputError(f"{name} holds an infinity or NaN; give finite numbers")
        return np.array(array, np.float64 if array.dtype.kind in "bf" else None, order="C")

    def _bias(self, prefix: str, size: int) -> Tensor:
        return self.take(f"{prefix}.bias", (size,)) if f"{prefix}.bias" in self._tensors else self._zeros(size)

    def _has(self, *prefixes: str) -> bool:
        return any(name.startswith(prefixes) for name in self._tensors)

    def _zeros(self, *shape: int) -> Tensor:
        return torch.zeros(shape, dtype=self.arithmetic.dtype)
