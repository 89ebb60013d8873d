"""A circuit as a pause-token transformer."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pausecomp.basics.errors import InexactError, InputError
from pausecomp.basics.options import ENGINES, choose
from pausecomp.core.transformer import Transformer
from pausecomp.engines import Edit, Probe
from pausecomp.models.base import Location, Model
from pausecomp.models.layout import Layout, Token
from pausecomp.sources.ports import Ports

if TYPE_CHECKING:
    import networkx as nx

TOKENS = ("0", "1", "<pause>")
PAUSE = 2


class CircuitModel(Model):
    """The readout has two rows, `value` and `pending`. Each counts as set above ½."""

    kind = "circuit"

    def __init__(self, transformer: Transformer, name: str, layout: Layout, exact: bool) -> None:
        super().__init__(transformer, name)
        self._layout, self._exact = layout, exact
        self._ports = Ports(self.input_names)

    @property
    def input_names(self) -> tuple[str, ...]:
        return self._layout.names[: self._layout.inputs]

    @property
    def output_names(self) -> tuple[str, ...]:
        return self._layout.output_names

    def tokenize(self, inputs: Any) -> Tensor:
        return torch.from_numpy(self._ports.read(inputs).astype(np.uint8))

    def forward(self, tokens: Tensor) -> Tensor:
        """The tokens are the input bits, with or without the pauses that follow them."""
        if isinstance(tokens, Tensor) and tokens.ndim == 2 and tokens.shape[1] < self._layout.inputs:
            raise InputError(f"expected {self._layout.inputs} input bits but found {tokens.shape[1]}; see tokenize")
        return super().forward(tokens)

    def run(self, inputs: Any, engine: str = "sparse") -> NDArray[np.bool_]:
        """The outputs, (inputs, outputs). An input is a bit string, named values, or a row of a 0/1 array."""
        values, pending = self.readout(inputs, engine)
        if pending.any():
            row, output = np.argwhere(pending)[0]
            cause = "was changed or has too few loops" if self._exact else "is not exact in its format"
            raise InexactError(
                f"the output {self.output_names[output]} is still pending after {self.transformer.depth} layers on "
                f"input number {row + 1}; the model {cause}, so compile it again"
            )
        return values

    def readout(self, inputs: Any, engine: str = "sparse") -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Each output's value, and whether it is still pending: two arrays (inputs, outputs)."""
        choose("the engine", engine, ENGINES)
        if engine == "traced":
            from pausecomp.decompiler import traced  # it stands above the models, on the decompiler

            self._require_untouched("use the traced engine on")
            values = traced.run(self, self._ports.read(inputs))
            return values, np.broadcast_to(False, values.shape)
        probe = Probe(self.transformer.depth, self.transformer.read_at, self._flags)
        flags = self._record(self.tokenize(inputs), [probe], engine)[0].numpy()
        return flags[..., 0], flags[..., 1]

    def _flags(self, x: Tensor) -> Tensor:
        """(..., width) states give (..., 2) Booleans."""
        one = self.transformer.arithmetic.one
        return self.transformer.logits(x) > (0.5 if x.is_floating_point() else one // 2)

    def locate(self, name: str) -> Location:
        """Where a signal or an output lives. Unnamed signals are called `@` and their number in the source."""
        if place := self._place(self._literal(name)):
            return place
        raise InputError(f"no output depends on {name}, and the model stops before it; compile with --keep-all")

    def find(self, name: str) -> Location | None:
        """`locate` for a signal, with None in place of an error."""
        signal = self._layout.signal_numbers.get(name)
        return None if signal is None else self._place(int(self._layout.signals[signal]))

    def _named_tokens(self) -> Iterator[tuple[str, Location]]:
        """The signals that have a name and a token of their own."""
        layout = self._layout
        for name, literal, own in zip(layout.names, layout.signals.tolist(), layout.own.tolist(), strict=True):
            if name and own and (place := self._place(literal)):
                yield name, place

    def _place(self, literal: int) -> Location | None:
        layer, token = 2 * int(self._layout.levels[literal >> 1]), int(self._layout.position(literal >> 1))
        return Location(token, "value", layer, -1 if literal & 1 else 1) if layer <= self.transformer.depth else None

    def tokens(self) -> list[Token]:
        """The token sequence: position, kind (Inp, Arg or Type), signal, own and source address, and level."""
        return list(self._layout.tokens())

    def graph(self) -> nx.DiGraph:
        """A node for each Inp and Type token, with its `token`, `layer` and `polarity`, and the `aliases` that were
        folded into it; an edge for each Arg token, with its `token` and whether it is `negated`."""
        import networkx as nx

        graph: nx.DiGraph = nx.DiGraph(name=self.name)
        layout, labels, offsets = self._layout, self._layout.labels, self._layout.offsets.tolist()
        for vertex, (name, negated) in enumerate(labels):
            where = {"token": vertex + offsets[vertex + 1], "layer": 2 * int(layout.levels[vertex])}
            graph.add_node(name, **where, polarity=-1 if negated else 1, aliases=[], outputs=[])
            for wire in range(offsets[vertex], offsets[vertex + 1]):
                source, flipped = labels[layout.wires[wire] >> 1]
                graph.add_edge(source, name, token=vertex + wire, negated=flipped != bool(layout.wires[wire] & 1))
        for signal in np.flatnonzero(~layout.own).tolist():
            graph.nodes[labels[layout.signals[signal] >> 1][0]]["aliases"].append(layout.signal_name(signal))
        for name, vertex in zip(self.output_names, self._output_vertices().tolist(), strict=True):
            graph.nodes[labels[vertex][0]]["outputs"].append(name)
        return graph

    def _output_vertices(self) -> NDArray[np.int64]:
        assert self.transformer.read_at is not None
        return self._layout.owners[self.transformer.read_at.cpu().numpy()]

    def _literal(self, name: str) -> int:
        if not isinstance(name, str):
            raise InputError(f"a signal is chosen by its name, which is text, not by {name!r:.40}")
        known = self._layout.signal_numbers
        if name in known:
            return int(self._layout.signals[known[name]])
        if name in self.output_names:
            return 2 * int(self._output_vertices()[self.output_names.index(name)])
        close = get_close_matches(name, [*self.output_names, *known][:20_000], n=3)
        remedy = f"did you mean {', '.join(close)}?" if close else "pausecomp tokens lists them"
        raise InputError(f"{self.name} has no signal {name!r}; {remedy}")

    def _holding(self, name: str, value: int) -> list[Edit]:
        layout, (vertex, negated) = self._layout, divmod(self._literal(name), 2)
        if value not in (0, 1):
            raise InputError(f"a signal is held at 0 or 1, not {value!r}")
        if name not in layout.signal_numbers:
            driver = layout.signal_name(layout.origin[vertex])
            raise InputError(f"{name} is only an output port; force the signal {driver} that drives it")
        if not layout.own[layout.signal_numbers[name]]:
            host = layout.labels[vertex][0]
            raise InputError(f"{name} was folded into {host} and cannot be forced alone; compile with --keep-all")
        twins = layout.vertices - len(layout.twinned) + np.flatnonzero(layout.twinned == vertex)
        positions = torch.from_numpy(layout.position(np.append(vertex, twins)))
        bit, always = int(value) ^ negated, range(self.transformer.depth + 1)
        held = {"value": [bit] + [1 - bit] * len(twins), "pending": [0]}
        return [
            Edit(always, positions, self.transformer.channels.index(channel), self.transformer.arithmetic.encode([row]))
            for channel, row in held.items()
        ]

    def _facts(self) -> dict[str, Any]:
        layout = self._layout
        return {
            "inputs": layout.inputs,
            "outputs": len(layout.output_names),
            "circuit_depth": int(layout.levels[self._output_vertices()].max(initial=0)),
            "tokens": layout.length,
            "pause_tokens": layout.length - layout.inputs,
            "exact": self._exact,
        }

    def _describe(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        tensors = {name: torch.from_numpy(array) for name, array in self._layout.arrays().items()}
        return {"inputs": self._layout.inputs, "exact": self._exact}, tensors

    @classmethod
    def _restore(cls, transformer: Transformer, name: str, described: Any, tensors: dict[str, Tensor]) -> Self:
        layout = Layout.from_arrays(described["inputs"], {key: tensor.numpy() for key, tensor in tensors.items()})
        if (
            (transformer.tokens, transformer.pause, transformer.table_length) != (TOKENS, PAUSE, layout.length)
            or transformer.read_at is None
            or len(transformer.read_at) != len(layout.output_names)
            or len(transformer.readout.bias) != 2
            or not {"value", "pending"} <= set(transformer.channels)
        ):
            raise ValueError("its layout does not fit its transformer")
        return cls(transformer, name, layout, bool(described["exact"]))
