"""What the models of both front ends share: running, looking inside, intervening and saving."""

from __future__ import annotations

import copy
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import product
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pausecomp import engines
from pausecomp.basics.errors import InputError
from pausecomp.basics.options import check_flags
from pausecomp.core.arithmetic import Arithmetic, Fixed
from pausecomp.core.transformer import Transformer
from pausecomp.engines import Edit, Probe, stream
from pausecomp.models import file
from pausecomp.models.trace import Names, Selection, Selector, Trace, exactly, record

if TYPE_CHECKING:
    import networkx as nx

R = TypeVar("R", bound="Runnable")


@dataclass(frozen=True)
class Location:
    """Where and when a signal, subformula or count can be read."""

    token: int | None  # its position; None if every position has its own value
    channel: str
    layer: int  # the first layer after which it is there; 0 is the embedding
    polarity: int = 1  # −1 if the channel holds its negation
    stage: str = "output"  # "attention" if it lives between a layer's heads and its network


class Shape(NamedTuple):
    layers: int  # as run, with loops unrolled
    heads: int  # in the layer that has most
    width: int
    weights: int  # as stored, without the position table
    position_parameters: int


def sizes(shape: Shape, arithmetic: Arithmetic) -> dict[str, Any]:
    """The part of `info` that every model has."""
    return {
        **shape._asdict(),
        "parameters": shape.weights + shape.position_parameters,
        "precision": arithmetic.name,
        "bits": arithmetic.bits,
        **{mode: getattr(arithmetic, mode, None) for mode in ("rounding", "accumulate")},
    }


class Pace(NamedTuple):
    """How fast a circuit's model runs."""

    replayed_wires: int | None  # if a batch is replayed all at once, the wires that this goes through
    seconds: float  # for one input on its own, as estimated from sizes


class Runnable(nn.Module, ABC):
    """What can be run and checked: a `Model`, or an export."""

    kind: ClassVar[str]
    engine: ClassVar[str | None] = None  # if it runs on one of its own, whichever is asked for

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self._edits: tuple[Edit, ...] = ()

    @property
    @abstractmethod
    def precision(self) -> str: ...

    @abstractmethod
    def tokenize(self, inputs: Any) -> Tensor:
        """The token numbers of a batch of inputs of one length, without pause tokens: (batch, n)."""

    @abstractmethod
    def run(self, inputs: Any, engine: str = "sparse") -> NDArray[np.bool_]:
        """The outputs, (inputs, outputs)."""

    @abstractmethod
    def first_wrong(self, given: Any, truth: Mapping[str, Any], engine: str) -> str | None:
        """Where it first departs, on one input, from the right values of the source's named parts."""

    @abstractmethod
    def info(self) -> dict[str, Any]: ...

    @abstractmethod
    def _facts(self) -> dict[str, Any]:
        """The front end's part of `info`."""

    @abstractmethod
    def _widest_type(self) -> torch.dtype: ...

    def __repr__(self) -> str:
        facts = self.info()
        sizes = f"{facts['layers']} layers of width {facts['width']} in {facts['precision']}"
        return f"<{type(self).__name__} {self.name!r}: {sizes}{', with interventions' if self._edits else ''}>"

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th style="text-align:left">{key.replace("_", " ")}</th><td>{escape(str(value))}</td></tr>'
            for key, value in self.info().items()
            if value is not None
        )
        return f"<table><caption>pausecomp model</caption>{rows}</table>"


class Model(Runnable):
    """A compiled transformer. Calling it on token numbers gives the readout, differentiably in floats."""

    def __init__(self, transformer: Transformer, name: str, *, compiled: bool = True) -> None:
        """What a `compiled` model claims of itself holds for the weights that it has now, and for no others."""
        super().__init__(name)
        self.transformer = transformer
        self._digest = file.checksum(transformer) if compiled else None

    @property
    def altered(self) -> bool:
        """Whether the weights are no longer the compiled ones. They then run as they are, and nothing is claimed."""
        return self._digest is not None and self._digest != file.checksum(self.transformer)

    @property
    def precision(self) -> str:
        return self.transformer.arithmetic.name

    @classmethod
    def from_contents(cls, contents: file.Contents) -> Self:
        model = cls._restore(contents.transformer, contents.name, contents.described, contents.tensors)
        if contents.altered:
            model._digest = -1  # which no weights have
        return model

    # What a front end supplies

    @abstractmethod
    def locate(self, name: str) -> Location:
        """Where a named part of the source lives."""

    @abstractmethod
    def _graph(self) -> nx.DiGraph:
        """The ground-truth causal graph."""

    @abstractmethod
    def _holding(self, name: str, value: int) -> list[Edit]:
        """The edits that hold a named part of the source at a value."""

    @abstractmethod
    def _describe(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """What the model file holds besides the transformer: JSON, and tensors for whatever is large."""

    @classmethod
    @abstractmethod
    def _restore(cls, transformer: Transformer, name: str, described: Any, tensors: dict[str, Tensor]) -> Self:
        """The inverse of `_describe`. A ValueError, TypeError or LookupError marks the file as damaged."""

    # Running

    def forward(self, tokens: Tensor) -> Tensor:
        self.require_untouched("call")
        count = len(self.transformer.tokens)
        is_batch = isinstance(tokens, Tensor) and tokens.ndim == 2 and not tokens.is_floating_point()
        if not is_batch or ((tokens < 0) | (tokens >= count)).any():
            raise InputError(f"a model is called on a tensor (batch, n) of token numbers below {count}; see tokenize")
        return self.transformer(tokens)

    def record(self, tokens: Tensor, probes: Sequence[Probe], engine: str, rows: Tensor | None = None) -> list[Tensor]:
        """Run with this model's interventions. If `tokens` is only a part of the batch, `rows` says which."""
        edits = self._edits if rows is None else [edit.for_rows(rows) for edit in self._edits]
        return engines.run(self.transformer, tokens, probes, edits, engine)

    def info(self) -> dict[str, Any]:
        """The model's sizes. `weights` counts what is stored, and `layers` what is run."""
        transformer = self.transformer
        table = 0 if transformer.positions is None else transformer.positions.numel()
        heads = max((len(layer.heads) for layer in transformer.each_layer()), default=0)
        weights = sum(tensor.numel() for tensor in transformer.parameters()) - table
        shape = Shape(transformer.depth, heads, transformer.width, weights, table)
        return {"name": self.name, "kind": self.kind, **self._facts(), **sizes(shape, transformer.arithmetic)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file. If that fails, an existing file stays whole."""
        self.require_untouched("save")
        file.write(path, file.Contents(self.kind, self.name, self.transformer, *self._describe(), self.altered))

    # Looking inside

    def trace(
        self,
        inputs: Any,
        *,
        layers: Selector = None,
        tokens: Selector = None,
        channels: Names = None,
        stage: str = "output",
        attention: bool = False,
        engine: str = "sparse",
    ) -> Trace:
        """Record activations, and attention patterns if asked. The three selectors bound the memory."""
        check_flags(attention=attention)
        selection = Selection(layers, tokens, channels, stage)
        return record(self.transformer, self.tokenize(inputs), selection, attention, self._edits, engine)

    def graph(self, *, flat: bool = False) -> nx.DiGraph:
        """The ground-truth causal graph. GraphML can hold a `flat` one, whose lists are JSON and which has no None."""
        check_flags(flat=flat)
        graph = self._graph()
        for _, attributes in graph.nodes(data=True) if flat else ():
            for key, value in list(attributes.items()):
                if value is None:
                    del attributes[key]
                elif isinstance(value, list):
                    attributes[key] = json.dumps(value, ensure_ascii=False)
        return graph

    def force(self, signals: Mapping[str, int]) -> Self:
        """A view of this model in which the named signals are held at the given values."""
        if not isinstance(signals, Mapping) or not all(isinstance(name, str) for name in signals):
            raise InputError("force takes a dictionary from names to values, as in force({'carry': 1})")
        for name in (name for name, value in signals.items() if getattr(value, "ndim", 0)):
            raise InputError(f"{name} is held at one value, not an array; for a value by input, use patch(donor=)")
        return self._with([edit for name, value in signals.items() for edit in self._holding(name, value)])

    def patch(
        self,
        layer: int | Iterable[int],
        tokens: Selector = None,
        channels: Names = None,
        *,
        value: float | None = None,
        donor: Any = None,
        stage: str = "output",
    ) -> Self:
        """A view of this model in which activations are set after a layer, or after each of several: to `value`,
        or to what they are on `donor`. That is one input, or one for each input that the view is then run on.
        """
        if (value is None) == (donor is None):
            raise InputError("patch needs either value= or donor=")
        if layer is None:
            raise InputError("patch takes the number of a layer, or a list of them")
        transformer = self.transformer
        given = None if donor is None else self.tokenize(donor)
        length = transformer.table_length if given is None else transformer.length(given.shape[1])
        layers, positions, columns = Selection(layer, tokens, channels, stage).resolve(transformer, length)
        if given is None:
            held = [exactly(transformer.arithmetic, value).expand(1, 1, len(columns))] * len(layers)
        else:
            positions = torch.arange(length or 0) if positions is None else positions
            held = self.record(given, [Probe(at, positions, stage=stage, channels=columns) for at in layers], "sparse")
        sites = product(zip(layers, held, strict=True), enumerate(columns))
        return self._with(
            [Edit(range(at, at + 1), positions, c, values[..., k], stage) for (at, values), (k, c) in sites]
        )

    def _with(self, edits: Sequence[Edit]) -> Self:
        view = copy.copy(self)
        view._edits = (*self._edits, *edits)
        return view

    @property
    def intervened(self) -> bool:
        """Whether this is a patched or forced view."""
        return bool(self._edits)

    def require_untouched(self, action: str) -> None:
        """For tools that read the weights alone, and so would miss an intervention."""
        if self.intervened:
            raise InputError(f"cannot {action} a patched or forced view; use the model that it came from")

    def _widest_type(self) -> torch.dtype:
        """exp in fixed point, LayerNorm and running sums go through float64, which some devices lack."""
        transformer, arithmetic = self.transformer, self.transformer.arithmetic
        normed = any(layer.norms for layer in transformer.each_layer())
        return (
            torch.float64 if isinstance(arithmetic, Fixed) or normed or stream.suits(transformer) else arithmetic.dtype
        )


def on_device(model: R, device: str) -> R:
    """The model if it is there, or else a copy, with one message if the device is missing or lacks a needed type."""
    try:
        (there := torch.zeros(1, dtype=model._widest_type(), device=device)).cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"the device {device!r} cannot be used ({cause}); leave out --device") from None
    return model if all(x.device == there.device for x in model.parameters()) else copy.deepcopy(model).to(device)
