"""A transformer that reads words: a compiled program, or one that a user built."""

from __future__ import annotations

import warnings
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from difflib import get_close_matches
from numbers import Integral
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from logic import Word, read_alphabet, read_word
from pausecomp import engines
from pausecomp.basics.errors import InexactError, InputError, Notice, Unsupported
from pausecomp.basics.options import MAX_FIXED_BITS, check_flags
from pausecomp.core.arithmetic import Arithmetic, Fixed
from pausecomp.core.transformer import Transformer
from pausecomp.engines import Edit, Probe
from pausecomp.models.base import Location, Model, Runnable
from pausecomp.models.compiled import Compiled, Undo, read_compiled
from pausecomp.models.signals import FORCE_RANGE, Signal
from pausecomp.sources.ports import Ports

if TYPE_CHECKING:
    import networkx as nx

BOS = "BOS"
STOCK_FORMATS = ("float32", "float64")
KEEP_ALL = "compile with --keep-all to give it a place of its own"
Bits = NDArray[np.bool_]
Words = Word | Iterable[Word]


class WordModel(Runnable):
    """What reads words: a `ProgramModel`, or the export of one."""

    kind = "program"
    alphabet: tuple[str, ...]
    output_names: tuple[str, ...]
    language_model: bool
    _bos: int  # its token number; the others are those of the alphabet, in order

    def tokenize(self, inputs: Words) -> Tensor:
        """BOS and the symbols of each word: (words, length + 1)."""
        words = self._read(inputs)
        if len({len(word) for word in words}) > 1:
            raise InputError("these words differ in length; give words of one length at a time")
        return self._tokens(words)

    @overload
    def run(
        self, inputs: Words, engine: str = ..., positions: Literal[False] = ..., *, allow_inexact: bool = ...
    ) -> Bits: ...

    @overload
    def run(
        self, inputs: Words, engine: str = ..., *, positions: Literal[True], allow_inexact: bool = ...
    ) -> list[Bits]: ...

    @overload
    def run(
        self, inputs: Words, engine: str = ..., *, named: Literal[True], allow_inexact: bool = ...
    ) -> list[dict[str, int]]: ...

    def run(
        self,
        inputs: Words,
        engine: str = "sparse",
        positions: bool = False,
        *,
        allow_inexact: bool = False,
        named: bool = False,
    ) -> Bits | list[Bits] | list[dict[str, int]]:
        """The outputs, (words, outputs), or by name; or with `positions`, for each word those after each symbol."""
        check_flags(positions=positions, allow_inexact=allow_inexact, named=named)
        if named:
            if positions:
                raise InputError("give either named=True or positions=True")
            return Ports(self.output_names).values(self.run(inputs, engine, allow_inexact=allow_inexact))
        words = self._read(inputs)
        self.check_length(max(map(len, words), default=0), allow_inexact)
        results: list[Bits] = [np.empty(0, np.bool_)] * len(words)
        for rows in self._batches(words):
            lengths = [len(words[row]) for row in rows]
            ends = np.array(sorted(set(lengths)))
            slots = ends.searchsorted(lengths)
            tokens = self._tokens([words[row] for row in rows])
            found = self._outputs_at(None if positions else torch.from_numpy(ends), tokens, rows, engine).numpy()
            for row, length, slot, outputs in zip(rows, lengths, slots, found, strict=True):
                results[row] = outputs[1 : length + 1] if positions else outputs[slot]
        return results if positions else np.array(results, np.bool_).reshape(len(words), len(self.output_names))

    def _read(self, inputs: Words) -> list[NDArray[np.int32]]:
        if isinstance(inputs, Tensor):
            inputs = inputs.tolist() if inputs.is_floating_point() else inputs.cpu().numpy()
        single = isinstance(inputs, str) or (
            isinstance(inputs, np.ndarray) and inputs.ndim == 1 and inputs.dtype.kind in "iu"
        )
        words: Any = [inputs] if single else inputs
        if not isinstance(words, Iterable):
            raise InputError(f"{inputs!r} is not a word or a list of words")
        return [read_word(word, self.alphabet) for word in words]

    def _tokens(self, words: Sequence[NDArray[np.int32]]) -> Tensor:
        """Shorter words are filled up at the end, which a causal model cannot see from their last symbol."""
        tokens = np.full((len(words), 1 + max(map(len, words), default=0)), self._bos, np.int64)
        for row, word in zip(tokens, words, strict=True):
            row[1 : len(word) + 1] = word + (word >= self._bos)
        return torch.from_numpy(tokens)

    def _batches(self, words: Sequence[NDArray[np.int32]]) -> Iterator[list[int]]:
        """Words of nearly the same length go together. A patch names positions, so then lengths are kept apart."""
        for edit in self._edits:
            if len(edit.value) not in (1, len(words)):
                raise InputError(
                    f"the patch has {len(edit.value)} donors for {len(words)} words; give one, or one each"
                )
        groups = defaultdict(list)
        for row, word in enumerate(words):
            coarse = 0 if self._edits else max(len(word).bit_length() - 3, 0)
            groups[coarse, len(word) >> coarse].append(row)
        return iter(groups.values())

    @abstractmethod
    def reach(self, allow_inexact: bool) -> int | None:
        """The longest word that it takes, if there is a limit."""

    @abstractmethod
    def check_length(self, length: int, allow_inexact: bool = False) -> None: ...

    @abstractmethod
    def next_weights(self, words: Words, engine: str) -> NDArray[np.float64]:
        """(words, length + 1, symbols + 1): how likely each symbol and then EOS is after each prefix, in proportion."""

    @abstractmethod
    def _outputs_at(self, positions: Tensor | None, tokens: Tensor, rows: list[int], engine: str) -> Tensor: ...


class ProgramModel(Model, WordModel):
    """Runs a `Transformer` on BOS followed by a word.

    The transformer's tokens are the alphabet and one called "BOS". Row k of its readout is output k, which is true
    where that row is greater than 0; a word is judged at its last token. A `language_model` has further rows at the
    end: the logits of the next symbol, in the order of the alphabet, and then that of EOS.
    """

    def __init__(
        self,
        transformer: Transformer,
        name: str = "transformer",
        output_names: Sequence[str] | None = None,
        *,
        language_model: bool = False,
        compiled: Compiled | None = None,
    ) -> None:
        super().__init__(transformer, name, compiled=compiled is not None)
        if BOS not in transformer.tokens:
            raise InputError('a model of words reads BOS first; name one of the tokens "BOS"')
        if transformer.turn or any(head.window for layer in transformer.each_layer() for head in layer.each_head()):
            raise InputError("a model of words sees the whole word; build it without windows and turns")
        if transformer.pause is not None or transformer.read_at is not None:
            raise InputError("a model of words is read at every position; build it without pause and read_at")
        self.alphabet = read_alphabet([token for token in transformer.tokens if token != BOS])
        self.language_model, self.compiled, self._bos = language_model, compiled, transformer.tokens.index(BOS)
        outputs = len(transformer.readout.weight) - language_model * len(transformer.tokens)
        if output_names is None:
            output_names = ["accept"] if outputs == 1 else [f"output{k}" for k in range(outputs)]
        self.output_names = tuple(output_names)
        if len(set(self.output_names)) != outputs or len(self.output_names) != outputs:
            raise InputError(f"the readout has rows for {max(outputs, 0)} outputs; give one distinct name for each")
        self.signals = {signal.name: signal for signal in compiled.signals} if compiled else {}

    @property
    def max_length(self) -> int | None:
        """The model is exact on all words up to this length. None for `every_length`, and for foreign weights."""
        return None if self.altered else self._compiled_length

    @property
    def _compiled_length(self) -> int | None:
        if self.compiled is None:
            return None
        counts = self.compiled.count_sites
        forced = any(isinstance(edit, Undo) and (edit.layers[0], edit.channel) in counts for edit in self._edits)
        return self.compiled.forced_max_length if forced else self.compiled.max_length

    @property
    def every_length(self) -> bool:
        """Whether the model is exact on words of any length: it is as compiled, in constant precision."""
        return self.compiled is not None and self.compiled.constant and not self.altered

    def stock_length(self, precision: str) -> int:
        """The length up to which these weights are exact in stock float32 or float64 kernels; −1 if there is none.

        That allows for softmax weights that are rounded before they are summed, for LayerNorm in the format itself,
        and for unused channels that make the model up to four times as wide.
        """
        if self.altered:
            raise Unsupported(f"no safe length is known for {self.name}, whose weights were changed; compile it again")
        if self.compiled is None or str(precision) not in self.compiled.stock_lengths:
            raise Unsupported(f"no safe length is known for this model in stock {precision}; compile it in floats")
        return self.compiled.stock_lengths[precision]

    # Running

    def reach(self, allow_inexact: bool) -> int | None:
        return None if allow_inexact else self.max_length

    def next_weights(self, words: Words, engine: str) -> NDArray[np.float64]:
        transformer = self.transformer
        probe = Probe(transformer.depth, None, lambda x: transformer.logits(x)[..., len(self.output_names) :])
        return weights_of_next(transformer.arithmetic, self.record(self.tokenize(words), [probe], engine)[0])

    def check_length(self, length: int, allow_inexact: bool = False) -> None:
        """Refuse a length beyond `max_length`, or with `allow_inexact` warn of it."""
        check_flags(allow_inexact=allow_inexact)
        limit = self._compiled_length
        if self.compiled is None or limit is None or length <= limit or self.altered:
            return
        promise = f"exact up to length {limit:,}" if limit >= 0 else "not known to be exact at any length"
        problem = f"{self.name} is {promise} in {self.transformer.arithmetic.name}"
        if not (allow_inexact or self.compiled.allow_inexact):
            raise InexactError(
                f"{problem}, and {length:,} symbols were asked for; compile with --max-length {length}, "
                "or run it anyway with --allow-inexact"
            )
        warnings.warn(f"{problem}, so its answers at length {length:,} may be wrong", Notice, stacklevel=3)

    def _outputs_at(self, positions: Tensor | None, tokens: Tensor, rows: list[int], engine: str) -> Tensor:
        """(words, positions, outputs), where the words are those `rows` of the whole batch."""
        view = self if tokens.shape[1] > 1 else self._for_empty_words(engine)
        probe = Probe(self.transformer.depth, positions, self._outputs)
        return view.record(tokens, [probe], engine, torch.tensor(rows) if view._edits else None)[0]

    def _outputs(self, x: Tensor) -> Tensor:
        return self.transformer.logits(x)[..., : len(self.output_names)] > 0

    def _for_empty_words(self, engine: str) -> Self:
        """Here the answer is read at BOS, so forcing applies there, and the heads give what they do without it."""
        if not any(isinstance(edit, Undo) for edit in self._edits):
            return self
        transformer, restored = self.transformer, []
        probes = [Probe(layer + 1, stage="attention") for layer in range(transformer.depth)]
        states = engines.run(transformer, self.tokenize([""]), probes, (), engine)
        one = transformer.channels.index("one")
        for number, (layer, state) in enumerate(zip(transformer.each_layer(), states, strict=True), start=1):
            ratios = transformer.arithmetic.encode((state.double() / state[..., one, None]).round())
            for channel in {row for head in layer.each_head() for row in head.value.any(1).nonzero()[:, 0].tolist()}:
                restored.append(Edit(range(number, number + 1), None, channel, ratios[..., channel], "attention", one))
        view = self._with(())
        view._edits = (*restored, *(edit for edit in self._edits if not isinstance(edit, Undo)))
        return view

    # Looking inside

    def locate(self, name: str) -> Location:
        """A Boolean is polarity × its channel, +1 for true. A count is its channel divided by the channel `unit`.

        In constant precision false is 0, and a count is the sum of its channel from BOS up to the position.
        """
        signal = self._signal(name)
        if not signal.sites:
            raise InputError(f"{signal.name} was folded into what reads it, or is never read; {self._remedy(signal)}")
        site = signal.sites[0]
        return Location(None, self.transformer.channels[site.channel], site.layer, signal.polarity, site.stage)

    def first_wrong(self, given: Any, truth: Mapping[str, Any], engine: str) -> str | None:
        """Of the Boolean lines that have a channel, the one that is wrong first."""
        signals = (signal for name in truth if (signal := self.signals.get(name)))
        places = {signal.name: self.locate(signal.name) for signal in signals if signal.boolean and signal.sites}
        probes = [
            Probe(place.layer, None, itemgetter((..., [self.transformer.channels.index(place.channel)])), place.stage)
            for place in places.values()
        ]
        recorded = self.record(self.tokenize([given]), probes, engine) if probes else []
        wrong = []
        for order, ((name, place), values) in enumerate(zip(places.items(), recorded, strict=True)):
            held = (values[0, :, 0] * place.polarity > 0).numpy()
            wrong += [(int(position), order, name) for position in np.flatnonzero(held != truth[name])[:1]]
        return f"line {min(wrong)[2]} at position {min(wrong)[0]}" if wrong else None

    def _graph(self) -> nx.DiGraph:
        """An edge leads from each signal to those defined from it. Those with a place have the fields of `Location`."""
        import networkx as nx

        graph: nx.DiGraph = nx.DiGraph(name=self.name)
        for signal in self.signals.values():
            place = asdict(self.locate(signal.name)) if signal.sites else {}
            graph.add_node(signal.name, kind="boolean" if signal.boolean else "count", **place)
            graph.add_edges_from((read, signal.name) for read in signal.reads)
        return graph

    def _signal(self, name: str) -> Signal:
        if str(name) in self.signals:
            return self.signals[str(name)]
        for signal in self.signals.values():
            if "".join(signal.name.split()) == "".join(str(name).split()):
                return signal
        if self.compiled is None:
            raise InputError(f"{self.name} was not compiled from a program, so it has no lines; use its channels")
        near = get_close_matches(str(name), self.signals, n=10, cutoff=0)
        raise InputError(
            f"there is no line {name!r}; the nearest are {', '.join(near)}. Subformulas have names with --keep-all"
        )

    def _remedy(self, signal: Signal) -> str:
        """For a signal without a place."""
        cases = not signal.boolean and self.compiled is not None and self.compiled.constant
        return KEEP_ALL + ", which in constant precision a count with min, max or a conditional never gets" * cases

    def _holding(self, name: str, value: int) -> list[Edit]:
        signal = self._signal(name)
        if not signal.forceable:
            raise InputError(
                f"{signal.name} was folded into other lines and cannot be forced alone; {self._remedy(signal)}"
            )
        assert self.compiled is not None
        low, high = (0, 1) if signal.boolean else (-self.compiled.force_range, self.compiled.force_range)
        if not isinstance(value, Integral | np.bool_) or not low <= int(value) <= high:
            problem = f"{signal.name} can be forced to an integer from {low} to {high}, not to {value!r}"
            if not signal.boolean and high < FORCE_RANGE:
                wider = f"fixed:{min(self.transformer.arithmetic.bits + 7, MAX_FIXED_BITS)}.0"
                problem += f"; for more, compile with a wider format, such as --precision {wider} --rounding floor"
            raise InputError(problem)
        if twins := [other.name for other in self.signals.values() if _are_twins(signal, other)]:
            warnings.warn(f"{signal.name} is the same as {', '.join(twins)}; all are forced", Notice, stacklevel=4)
        return self.compiled.holding(signal, int(value), self.transformer.arithmetic)

    # Description

    def _facts(self) -> dict[str, Any]:
        transformer = self.transformer
        looks_back = any(head.offset is not None for layer in transformer.each_layer() for head in layer.each_head())
        positions = "mod" if transformer.periodic else "absolute positions"
        additions = [positions] * (transformer.positions is not None) + ["prev"] * looks_back
        return {
            "layout": None,
            "alphabet": list(self.alphabet),
            "outputs": len(self.output_names),
            "language_model": self.language_model,
            "tokens": len(transformer.tokens),
            "pause_tokens": 0,
            "generated_tokens": 0,
            "modal_depth": self.compiled.modal_depth if self.compiled else None,
            "max_length": self.max_length,
            **({"length_limit": "none: exact at every length"} if self.every_length else {}),
            "beyond_plain_logic": f"beyond plain K_t[#]: uses {' and '.join(additions)}" if additions else None,
        }

    def _describe(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        compiled = asdict(self.compiled) if self.compiled else None
        return {"outputs": self.output_names, "language_model": self.language_model, "compiled": compiled}, {}

    @classmethod
    def _restore(cls, transformer: Transformer, name: str, described: Any, tensors: dict[str, Tensor]) -> Self:
        outputs, language_model, facts = (described[key] for key in ("outputs", "language_model", "compiled"))
        names_are_text = isinstance(outputs, list) and all(isinstance(output, str) for output in outputs)
        if tensors or not names_are_text or not isinstance(language_model, bool):
            raise ValueError("its outputs are not described properly")
        compiled = None if facts is None else read_compiled(facts, transformer)
        return cls(transformer, name, outputs, language_model=language_model, compiled=compiled)


def weights_of_next(arithmetic: Arithmetic, logits: Tensor) -> NDArray[np.float64]:
    """In proportion to exp(logit). All are 0 at a dead end, which a normalised softmax would hide."""
    if isinstance(arithmetic, Fixed):
        return arithmetic.decode(arithmetic.exp(logits)).cpu().numpy()
    alive = logits.to(arithmetic.accumulator).exp() > 0
    return (logits.double().softmax(-1) * alive).cpu().numpy()


def _are_twins(signal: Signal, other: Signal) -> bool:
    """Whether two lines have one definition. A `next` rule that only repeats a line is meant to follow it."""
    same_place = (other.sites, other.polarity) == (signal.sites, signal.polarity)
    return same_place and other is not signal and not other.name.startswith("next ")
