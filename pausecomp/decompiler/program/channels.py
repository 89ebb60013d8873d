"""Decompiles a whole-number model one channel at a time, with no list of states.

That is possible where no operation looks at a whole state: there is no LayerNorm, and every head is uniform or has an
offset. A head then gives a mean, whose thresholds are comparisons of counts, and all the rest is piecewise linear.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import torch
from torch import Tensor

from logic import Kind, Node, syntax, walk
from logic.rewriting import every, some
from pausecomp.basics.limits import check_limit
from pausecomp.core.arithmetic import Fixed
from pausecomp.core.transformer import Layer, Linear, Transformer
from pausecomp.decompiler.program.formulas import Namer, at_positions, comparison, negation
from pausecomp.decompiler.program.values import Quantity, Value, Values
from pausecomp.models.program import BOS, ProgramModel


def suits(transformer: Transformer, fixed: Fixed) -> bool:
    layers = transformer.each_layer()
    uniform = not any(head.query.any() and head.key.any() for layer in layers for head in layer.each_head())
    return (fixed.fraction_bits, fixed.rounding) == (0, "floor") and uniform and not any(x.norms for x in layers)


class Channels:
    """Follows the model. `logits` are the readout's rows from position 1 on, and `start` is the final state of BOS."""

    def __init__(self, model: ProgramModel, fixed: Fixed) -> None:
        transformer = model.transformer
        check_limit("cases", transformer.depth, f"a program for the layers of {model.name}", "use fewer layers")
        self.values, self.namer = Values(model.alphabet, f"decompiling {model.name}"), Namer()
        self._fixed, bos = fixed, transformer.tokens.index(BOS)
        self.start = transformer.embed(torch.tensor([[bos]]))
        state = list(self._embedded(transformer, bos))
        self._layers: dict[Node, int] = {}  # the first that computes each node
        for number, layer in enumerate(transformer.each_layer() * transformer.repeats, start=1):
            state = self._network(layer, self._attention(layer, state))
            self.start = layer(fixed, self.start)
            held = (atom for value in state for atom in value.weights if isinstance(atom, Node))
            self._layers.update(dict.fromkeys(walk(held, self._layers), number))
        self.logits = list(self._linear(transformer.readout, state).values())

    def at_least(self, bounds: Iterable[int]) -> list[Node]:
        """For each logit, where it reaches its bound. Negations are moved inward, for the reader's sake."""
        roots = [self.values.at_least(logit, bound) for logit, bound in zip(self.logits, bounds, strict=True)]
        forms: dict[Node, tuple[Node, Node]] = {}
        for node in walk(roots):
            forms[node] = _both_ways(node, forms)
            for form in forms[node] if node.is_formula and node in self._layers else ():
                self.namer.note(form, self._layers[node], "test" if form.kind is Kind.COMPARE else "state")
        return [forms[root][0] for root in roots]

    def _embedded(self, transformer: Transformer, bos: int) -> Iterator[Value]:
        symbols = np.delete(transformer.embedding.numpy(), bos, axis=0)
        for channel, column in enumerate(symbols.T.tolist()):
            addends, usual = [(1, Value(tuple(column), {}))], 0
            if transformer.positions is not None:
                row = transformer.positions[:, channel].numpy()
                numbers, times = np.unique(row, return_counts=True)
                usual = int(numbers[times.argmax()])
                others = (number for number in numbers.tolist() if number != usual)
                addends += [(n - usual, self.values.of_formula(at_positions((row == n).tolist()))) for n in others]
            yield self._clamped(self.values.sum(addends, usual))

    def _attention(self, layer: Layer, state: list[Value]) -> list[Value]:
        written: dict[int, list[Value]] = {}
        for head in layer.each_head():
            at_bos = self._fixed.linear(self.start, head.value).flatten().tolist()
            for channel, addend in self._products(head.value, state).items():
                output = self._attended(self.values.settled(self._clamped(addend)), at_bos[channel], head.offset)
                written.setdefault(channel, []).append(output)
        return [self._added(value, *written.get(channel, ())) for channel, value in enumerate(state)]

    def _attended(self, addend: Value, at_bos: int, offset: int | None) -> Value:
        values = self.values
        if offset is None:
            mean = _FloorOfMean(values, addend, at_bos)
            return values.of_quantity(mean, mean.low, mean.high)
        if offset == 0:
            return addend
        # Before BOS there is nothing, which gives 0, so the steps are counted from 0 outward.
        low, high = addend.bounds
        held = [(1, values.at_least(addend, bound)) for bound in values.steps(0, max(high, 0))]
        held += [(-1, negation(values.at_least(addend, bound), False)) for bound in values.steps(min(low, 0), 0)]
        sees_bos = syntax.compare(syntax.count(syntax.TRUE), "=", syntax.constant(offset))
        parts = [*((sign, syntax.prev(formula, offset)) for sign, formula in held), (at_bos, sees_bos)]
        return values.sum((weight, values.of_formula(formula)) for weight, formula in parts)

    def _network(self, layer: Layer, state: list[Value]) -> list[Value]:
        hidden = [self.values.clip(z, 0, self._fixed.largest) for z in self._linear(layer.hidden, state).values()]
        written = self._linear(layer.output, hidden)
        return [self.values.settled(self._added(value, self._clamped(written[c]))) for c, value in enumerate(state)]

    def _linear(self, linear: Linear, inputs: list[Value]) -> dict[int, Value]:
        """Every row, before it is clamped."""
        products, zero = self._products(linear.weight, inputs), self.values.constant(0)
        biases = enumerate(linear.bias.tolist())
        return {row: self.values.sum([(1, products.get(row, zero))], bias) for row, bias in biases}

    def _products(self, weight: Tensor, inputs: list[Value]) -> dict[int, Value]:
        """The rows that have a weight. Each product is clamped, and their sum is not."""
        rows: dict[int, list[tuple[int, Value]]] = {}
        for (row, column), factor in zip(weight.nonzero().tolist(), weight[weight != 0].tolist(), strict=True):
            rows.setdefault(row, []).append((1, self._clamped(self.values.sum([(factor, inputs[column])]))))
        return {row: self.values.sum(addends) for row, addends in rows.items()}

    def _added(self, value: Value, *others: Value) -> Value:
        return self._clamped(self.values.sum((1, addend) for addend in (value, *others))) if others else value

    def _clamped(self, value: Value) -> Value:
        return self.values.clip(value, -self._fixed.largest, self._fixed.largest)


class _FloorOfMean(Quantity):
    """⌊(at_bos + Σ addend) / (i + 1)⌋, which is at least t where (at_bos − t) + Σ (addend − t) ≥ 0."""

    def __init__(self, values: Values, addend: Value, at_bos: int) -> None:
        self._values, self._addend, self._at_bos = values, addend, at_bos
        self.low, self.high = min(addend.bounds[0], at_bos), max(addend.bounds[1], at_bos)

    def at_least(self, bound: int) -> Node:
        weights = {formula: weight for weight, formula in self._values.spelled(self._addend, bound)}
        everywhere = weights.get(syntax.TRUE)
        if opposite := next((formula for formula, weight in weights.items() if -weight == everywhere), None):
            del weights[syntax.TRUE]  # #[true] − #[P] reads better as #[not P]
            flipped = negation(opposite, in_place=False)
            weights[flipped] = weights.get(flipped, 0) - weights.pop(opposite)
        return comparison([(w, syntax.count(formula)) for formula, w in weights.items()], self._at_bos - bound)


def _both_ways(node: Node, forms: Mapping[Node, tuple[Node, Node]]) -> tuple[Node, Node]:
    """A formula and its negation, each with `not` only before symbols, `mod` and `prev`; a term twice."""
    plain, negated = ([forms[arg][way] for arg in node.args] for way in (0, 1))
    match node.kind:
        case Kind.NOT:
            return negated[0], plain[0]
        case Kind.OR:
            return some(plain), every(negated)
        case Kind.COMPARE if plain[0].kind is Kind.CONSTANT:
            relations = {">=": ("<=", ">"), ">": ("<", ">=")}[node.value]
            return syntax.compare(plain[1], relations[0], plain[0]), syntax.compare(plain[1], relations[1], plain[0])
    same = syntax.make(node.kind, tuple(plain), node.value)
    return same, negation(same) if node.is_formula else same
