"""A circuit as a transformer, in any layout."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from circuits import Circuit, Latch
from pausecomp import engines
from pausecomp.basics.errors import InexactError, InputError, Unsupported
from pausecomp.basics.layouts import TRAITS
from pausecomp.basics.options import ENGINES, GOALS, LUTS, Options, check_flags, choose
from pausecomp.core.transformer import Transformer
from pausecomp.engines import Edit, Probe
from pausecomp.models.base import Location, Model, Pace
from pausecomp.models.layouts import NOWHERE, Layout, Token
from pausecomp.models.protocol import PAUSE, Protocol, answers_at
from pausecomp.sources.ports import Bits, Ports
from pausecomp.sources.sampling import FEWEST_SAMPLES

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True)
class Making:
    """What a model remembers of its options and its source, besides the layout."""

    lut: int | None = None
    radix: int | None = None
    keep_all: bool = False
    latches: tuple[Latch, ...] = ()  # the last inputs are their states, and the last outputs their next
    cycles: int | None = None
    doubtful_order: bool = False  # of the bits in a bus, as in `Circuit`
    ascending: tuple[str, ...] = ()
    any_depth: bool = False  # whether it was mapped for the fewest tables, and not for the fewest levels
    optimize: str | None = None  # the goal for which its circuit was rewritten, if it is not the source's
    abc: str | None = None  # the version of ABC, if that did the rewriting

    @classmethod
    def of(cls, source: Circuit, options: Options) -> Self:
        radix = None if "radix" in options.ignored else options.address_radix
        ports = (
            source.latches,
            options.cycles if options.is_recurrent else source.cycles,
            source.doubtful_order,
            source.ascending,
        )
        return cls(options.table_inputs, radix, options.keep_all, *ports, any_depth=options.traits.any_depth)

    @classmethod
    def read(cls, described: dict[str, Any]) -> Self:
        making = replace(cls(**described), latches=tuple(Latch(**latch) for latch in described["latches"]))
        numbers = making.lut, making.radix, making.cycles, *(latch.initial for latch in making.latches)
        if not all(number is None or type(number) is int for number in numbers) or making.lut not in (None, *LUTS):
            raise ValueError("its options are not valid")
        if making.optimize not in (None, *GOALS) or not isinstance(making.abc, str | None):
            raise ValueError("its account of the synthesis is not valid")
        return replace(making, ascending=tuple(map(str, making.ascending)))


def facts_of(layout: Layout, making: Making, *, exact: bool) -> dict[str, Any]:
    """A circuit's part of `info`. The tokens of a recurrent model are those of one cycle."""
    protocol = layout.protocol
    return {
        "layout": layout.name,
        "lut": making.lut,
        "radix": making.radix,
        "optimize": making.optimize,
        "abc": making.abc,
        "inputs": len(protocol.slots),
        "outputs": len(protocol.answers.rows),
        "circuit_depth": layout.depth,
        "tokens": layout.length,
        "pause_tokens": protocol.pause_tokens,
        "generated_tokens": protocol.generated_tokens,
        **({} if protocol.carried is None else {"latches": protocol.carried, "tokens_a_cycle": layout.length}),
        "exact": exact,
    }


class CircuitModel(Model):
    """Its `layout` says what the transformer's tokens, channels and readout stand for."""

    kind = "circuit"

    def __init__(self, transformer: Transformer, name: str, layout: Layout, exact: bool, making: Making) -> None:
        super().__init__(transformer, name)
        self.layout, self._exact, self.making = layout, exact, making
        self.lut, self.keep_all, self.latches, self.cycles = making.lut, making.keep_all, making.latches, making.cycles
        self.doubtful_order, self.ascending = making.doubtful_order, making.ascending

    @cached_property
    def _ports(self) -> Ports:
        return Ports.into(self)

    @cached_property
    def _output_ports(self) -> Ports:
        return Ports.out_of(self)

    @property
    def protocol(self) -> Protocol:
        """The layout's, unless the transformer has been changed to be read at other tokens."""
        protocol, read_at = self.layout.protocol, self.transformer.read_at
        if read_at is None or ((positions := read_at.cpu().numpy()) == protocol.answers.positions).all():
            return protocol
        return replace(protocol, answers=answers_at(positions, protocol.answers.rows, protocol.answers.against))

    @property
    def input_names(self) -> tuple[str, ...]:
        return self.layout.names[: self.layout.inputs]

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.layout.output_names

    def tokenize(self, inputs: Any) -> Tensor:
        return torch.from_numpy(self.protocol.ask(self._ports.read(inputs)))

    def forward(self, tokens: Tensor) -> Tensor:
        """The tokens are a prompt, with or without the pauses that follow it."""
        if (
            isinstance(tokens, Tensor)
            and tokens.ndim == 2
            and tokens.shape[1] < self.protocol.slots.max(initial=-1) + 1
        ):
            raise InputError(f"expected {self.layout.inputs} input bits but found {tokens.shape[1]}; see tokenize")
        return super().forward(tokens)

    @overload
    def run(self, inputs: Any, engine: str = ..., *, named: Literal[False] = ...) -> Bits: ...

    @overload
    def run(self, inputs: Any, engine: str = ..., *, named: Literal[True]) -> list[dict[str, int]]: ...

    def run(self, inputs: Any, engine: str = "sparse", *, named: bool = False) -> Bits | list[dict[str, int]]:
        """The outputs, (inputs, outputs), or `named` as a dictionary of numbers for each input.

        An input is a bit string, named values, or a row of a 0/1 array.
        """
        check_flags(named=named)
        values, pending = self.readout(inputs, engine)
        if any(pending.strides) and pending.any():  # without strides it stands for all false
            row, output = np.argwhere(pending)[0]
            cause = "was changed or has too few loops" if self._exact else "is not exact in its format"
            raise InexactError(
                f"the output {self.output_names[output]} is still pending after {self.transformer.depth} layers on "
                f"input number {row + 1}; the model {cause}, so compile it again"
            )
        return self._output_ports.values(values) if named else values

    def readout(self, inputs: Any, engine: str = "sparse") -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Each output's value, and whether it is still pending: two arrays (inputs, outputs)."""
        choose("the engine", engine, ENGINES)
        protocol, tokens, outputs = self.protocol, self.tokenize(inputs), len(self.output_names)
        tokens = tokens.view(torch.bool) if protocol.is_only_bits else tokens  # which spares the engine a look at each
        values, pending = engines.read(self.transformer, tokens, protocol.readings, self._edits, engine, outputs)
        return values, np.broadcast_to(False, values.shape) if protocol.pending is None else pending

    def replays(self, inputs: Any) -> bool:
        """Whether the sparse engine can `readout` these inputs all at once. It keeps the trace that it made."""
        readings, tracer = self.protocol.readings, engines.tracer(self.transformer, self._edits)
        cuts = 0, len(self.output_names), len(readings.rows)
        try:
            return bool(tracer and tracer.read(self.tokenize(inputs).cpu().numpy(), readings, cuts, self._edits))
        except Unsupported:
            return False

    def pace(self, engine: str) -> Pace:
        """Only tracing can tell: trained weights may keep a static attention pattern and still be no circuit."""
        seconds, sparse = engines.dense.seconds_an_input(self.transformer, self.layout.length), engine != "dense"
        if sparse and self.replays(np.zeros((FEWEST_SAMPLES, self.layout.inputs), dtype=bool)):
            return Pace(len(self.layout.wires), seconds)
        is_static = sparse and engines.route(self.transformer) == "replay"
        return Pace(None, min(seconds, engines.SECONDS_A_TOKEN * self.layout.length) if is_static else seconds)

    def first_wrong(self, given: Any, truth: Mapping[str, Any], engine: str) -> str | None:
        """Of the signals that have a place in the model, the one nearest to the inputs that ends up wrong."""
        names = [name for name in truth if not (self.making.optimize and name.startswith("@"))]  # numbered anew
        layout, places = self.layout, {name: place for name in names if (place := self.find(name))}
        if not places:
            return None
        vertices = layout.signals[[layout.signal_numbers[name] for name in places]] >> 1
        (values,), (pending,) = self.held(given, vertices, engine)
        actual = np.where([place.polarity > 0 for place in places.values()], values, 1 - values)
        wrong = np.flatnonzero(pending | ((actual > 0.5) != [truth[name] for name in places]))
        if not len(wrong):
            return None
        first = wrong[layout.levels[vertices[wrong]].argmin()]
        name, state = list(places)[first], "still pending" if pending[first] else f"{actual[first]:g}"
        return f"signal {name} ({layout.site(places[name])}) is {state}, not {int(truth[name])}"

    def held(
        self, inputs: Any, vertices: NDArray[np.integer], engine: str = "sparse", layers: NDArray | None = None
    ) -> tuple[NDArray, Bits]:
        """The number that the model holds for each vertex, and whether it is pending: (inputs, vertices).

        Each vertex is read after its entry in `layers`, or else after the last layer in which it matters.
        """
        layout, transformer, tokens = self.layout, self.transformer, self.tokenize(inputs)
        number = {name: index for index, name in enumerate(transformer.channels)}
        channels = np.array([number[layout.channel(vertex)] for vertex in vertices.tolist()], dtype=np.int64)
        flag = [number[layout.pending]] if layout.pending else []
        layers = layout.last_read(vertices, transformer.depth) if layers is None else layers
        probes, slots = [], []
        for layer in np.unique(layers).tolist():
            chosen = np.flatnonzero(layers == layer)
            positions, rows = np.unique(layout.position(vertices[chosen]), return_inverse=True)
            wanted, columns = np.unique(channels[chosen], return_inverse=True)
            probes.append(Probe(layer, torch.from_numpy(positions).long(), channels=[*wanted.tolist(), *flag]))
            slots.append((chosen, rows, columns))
        values = np.zeros((len(tokens), len(vertices)), dtype=np.float32)
        pending = np.zeros(values.shape, dtype=bool)
        for recorded, (chosen, rows, columns) in zip(self.record(tokens, probes, engine), slots, strict=True):
            found = transformer.arithmetic.decode(recorded).numpy()
            values[:, chosen] = found[:, rows, columns]
            pending[:, chosen] = found[:, rows, -1] > 0.5 if flag else False
        return values, pending

    def completed(self) -> Self:
        """This model, run on past its last output until every gate has its value."""
        view = self._with(())
        view._modules = {"transformer": self.layout.completed(self.transformer)}
        return view

    def locate(self, name: str) -> Location:
        """Where a signal or an output lives. Unnamed signals are called `@` and their number in the source."""
        if place := self.layout.place(self._literal(name), self.transformer.depth):
            return place
        raise InputError(f"no output depends on {name}, and the model stops before it; compile with --keep-all")

    def find(self, name: str) -> Location | None:
        """`locate` for a signal, with None in place of an error."""
        signal = self.layout.signal_numbers.get(name)
        return None if signal is None else self.layout.place(int(self.layout.signals[signal]), self.transformer.depth)

    def tokens(self) -> list[Token]:
        """The token sequence: position, kind, signal, own and source address, and level."""
        return list(self.layout.tokens())

    def _graph(self) -> nx.DiGraph:
        """A node for each input and gate: its `token` and `channel`, from `layer` to `last_layer`, its `polarity`, the
        `aliases` that were folded into it and the `outputs` that it is. An edge for each wire: the `token` that
        takes it in, and whether it is `negated`."""
        import networkx as nx

        graph: nx.DiGraph = nx.DiGraph(name=self.name)
        layout, labels, vertices = self.layout, self.layout.labels, np.arange(self.layout.vertices)
        spans = layout.position(vertices), layout.layer(vertices), layout.last_layer(vertices, self.transformer.depth)
        for vertex, (token, first, last) in enumerate(np.column_stack(spans).tolist()):
            name, negated = labels[vertex]
            where = {"token": token, "channel": layout.channel(vertex), "layer": first, "last_layer": last}
            graph.add_node(name, **where, polarity=-1 if negated else 1, aliases=[], outputs=[])
            for wire in layout.wires_of(vertex):
                (source, flipped), (token, _) = labels[layout.wires[wire] >> 1], layout.reader(vertex, wire)
                graph.add_edge(source, name, token=token, negated=flipped != bool(layout.wires[wire] & 1))
        for signal in np.flatnonzero(~layout.roots & (layout.signals != NOWHERE)).tolist():
            graph.nodes[labels[layout.signals[signal] >> 1][0]]["aliases"].append(layout.signal_name(signal))
        for name, vertex in zip(layout.output_names, layout.outputs.tolist(), strict=True):
            graph.nodes[labels[vertex][0]]["outputs"].append(name)
        return graph

    def _literal(self, name: str) -> int:
        if not isinstance(name, str):
            raise InputError(f"a signal is chosen by its name, which is text, not by {name!r:.40}")
        known = self.layout.signal_numbers
        if name in known and self.layout.signals[known[name]] == NOWHERE:
            cause = "lies inside a table, or no output depends on it" if self.lut else "is not read by any output"
            raise InputError(f"{name} {cause}, so it has no place in the model; compile with --keep-all")
        if name in known:
            return int(self.layout.signals[known[name]])
        if name in self.output_names:
            return self.layout.port(self.output_names.index(name))
        close = get_close_matches(name, list(dict.fromkeys([*self.output_names, *known]))[:20_000], n=3)
        remedy = f"did you mean {', '.join(close)}?" if close else "pausecomp tokens lists them"
        if self.making.optimize:
            remedy = f"--optimize keeps only the names of ports, so compile without it; or {remedy}"
        raise InputError(f"{self.name} has no signal {name!r}; {remedy}")

    def _holding(self, name: str, value: int) -> list[Edit]:
        layout, (vertex, negated) = self.layout, divmod(self._literal(name), 2)
        if value not in (0, 1):
            raise InputError(f"a signal is held at 0 or 1, not {value!r}")
        if name not in layout.signal_numbers:
            driver = layout.signal_name(layout.origin[vertex])
            raise InputError(f"{name} is only an output port; force the signal {driver} that drives it")
        if not layout.own[signal := layout.signal_numbers[name]]:
            shared = "is computed again inside a table, or stands for an equal gate too,"
            cause = shared if layout.roots[signal] else f"was folded into {layout.labels[vertex][0]}"
            raise InputError(f"{name} {cause} and cannot be forced alone; compile with --keep-all")
        bit = int(value) ^ negated
        held = [(vertex, bit), *((twin, 1 - bit) for twin in layout.twins_of(vertex).tolist())]
        return [edit for vertex, bit in held for edit in layout.holding(self.transformer, vertex, bit)]

    def _facts(self) -> dict[str, Any]:
        return facts_of(self.layout, self.making, exact=self._exact and not self.altered)

    def _describe(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        protocol = np.frombuffer(json.dumps(self.layout.protocol.described()).encode(), np.uint8).copy()
        tensors = {name: torch.from_numpy(x) for name, x in (self.layout.arrays() | {"protocol": protocol}).items()}
        described = {"layout": self.layout.name, "inputs": self.layout.inputs, "exact": self._exact}
        return described | {"making": asdict(self.making)}, tensors

    @classmethod
    def _restore(cls, transformer: Transformer, name: str, described: Any, tensors: dict[str, Tensor]) -> Self:
        arrays = {key: tensor.numpy() for key, tensor in tensors.items()}
        layout = TRAITS[described["layout"]].load("layout").from_arrays(described["inputs"], arrays)
        # Files of versions 1 and 2 leave the protocol to their layout.
        if "protocol" in arrays and json.loads(arrays["protocol"].tobytes()) != layout.protocol.described():
            raise ValueError("its prompt and answers are not those of its layout")
        if not _serves(transformer, layout) or not layout.fits(transformer):
            raise ValueError("its layout does not fit its transformer")
        making = Making.read(described["making"])
        if len(making.latches) > min(layout.inputs, len(layout.outputs)):
            raise ValueError("it has more latches than ports")
        return TRAITS[layout.name].load("model")(transformer, name, layout, bool(described["exact"]), making)


def _serves(transformer: Transformer, layout: Layout) -> bool:
    """Whether a transformer has the layout's tokens and readout, and goes on as its protocol says."""
    protocol, tests, read_at = layout.protocol, layout.protocol.readings, transformer.read_at
    follows = "decoding" if transformer.decodes else {PAUSE: "pauses", None: "nothing"}.get(transformer.pause)
    rows = 0 if transformer.positions is None else len(transformer.positions)
    turn = None if protocol.carried is None else (protocol.carried, len(protocol.prompt))
    return (
        (transformer.tokens, rows, follows) == (layout.vocabulary, layout.length, protocol.follows)
        and (transformer.turn, transformer.periodic) == (turn, turn is not None)
        and read_at is not None
        and len(read_at) in (1, len(protocol.answers.positions))
        and tests.rows.max(initial=-1) < len(transformer.readout.bias)
    )
