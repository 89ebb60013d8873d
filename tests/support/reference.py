"""Fixed-point arithmetic and the transformer, one number at a time on `fractions`, straight from the definitions."""

import math
from fractions import Fraction

HALF = Fraction(1, 2)


class Reference:
    def __init__(self, integer_bits, fraction_bits, rounding="zero", accumulate="stepwise"):
        self.step = Fraction(1, 2**fraction_bits)
        self.largest = 2**integer_bits - self.step
        self.rounding, self.stepwise = rounding, accumulate == "stepwise"

    def clamp(self, x):
        return max(-self.largest, min(self.largest, x))

    def fit(self, x):
        steps = Fraction(x) / self.step
        low = math.floor(steps)
        tie_goes_up = {"zero": low < 0, "away": low >= 0, "even": low % 2 == 1}
        up = self.rounding != "floor" and (steps - low > HALF or (steps - low == HALF and tie_goes_up[self.rounding]))
        return self.clamp((low + up) * self.step)

    def sum(self, terms):
        total = 0
        for term in terms:
            total = self.clamp(total + term) if self.stepwise else total + term
        return self.clamp(total)

    def dot(self, xs, ys, bias=0):
        return self.sum([bias, *(self.fit(x * y) for x, y in zip(xs, ys, strict=True))])

    def exp(self, x):
        """By Taylor's series on integers scaled by 2^400."""
        if abs(x) > 60:
            return self.largest if x > 0 else 0
        total, term, k = 0, 2**400, 0
        while term:
            total, k = total + term, k + 1
            term = math.floor(term * abs(x) / k)
        return self.fit(Fraction(total, 2**400) if x >= 0 else Fraction(2**400, total))

    def layer_norm(self, xs, gains, biases):
        mean = Fraction(sum(xs), len(xs))
        variance = sum((x - mean) ** 2 for x in xs) / len(xs)
        if not variance:
            return list(biases)
        # Exact if the root is rational, and good to 600 bits if not.
        root = Fraction(math.isqrt(variance.numerator * variance.denominator << 1200), variance.denominator << 600)
        return [self.fit(g * (x - mean) / root + b) for x, g, b in zip(xs, gains, biases, strict=True)]

    def attend(self, scores, values):
        """One output channel, from the scores and values of the visible positions."""
        es = [self.exp(score) for score in scores]
        if not any(es):
            return 0
        if self.stepwise:
            return self.dot([self.fit(e / self.sum(es)) for e in es], values)
        return self.fit(sum(self.fit(e * value) for e, value in zip(es, values, strict=True)) / sum(es))

    def numbers(self, tensor):
        return [self.numbers(row) for row in tensor] if tensor.ndim > 1 else [k * self.step for k in tensor.tolist()]

    def linear(self, x, weight, bias=None):
        rows = self.numbers(weight)
        biases = [0] * len(rows) if bias is None else self.numbers(bias)
        return [self.dot(x, row, start) for row, start in zip(rows, biases, strict=True)]

    def residual(self, transformer, tokens):
        """The final state of each position."""
        states = [self.numbers(transformer.embedding[token]) for token in tokens]
        if transformer.positions is not None:
            table = self.numbers(transformer.positions)
            states = [self._add(x, table[i % len(table)]) for i, x in enumerate(states)]
        for layer in list(transformer.layers) * transformer.repeats:
            heads = [self._head(head, states) for head in layer.heads]
            states = [self._norm(layer, 0, self._add(*terms)) for terms in zip(states, *heads, strict=True)]
            for i, x in enumerate(states):
                hidden = [max(0, h) for h in self.linear(x, layer.hidden.weight, layer.hidden.bias)]
                states[i] = self._norm(
                    layer, 1, self._add(x, self.linear(hidden, layer.output.weight, layer.output.bias))
                )
        return states

    def _add(self, *vectors):
        return [self.sum(terms) for terms in zip(*vectors, strict=True)]

    def _norm(self, layer, which, x):
        if not layer.norms:
            return x
        return self.layer_norm(x, self.numbers(layer.norms[which].gain), self.numbers(layer.norms[which].bias))

    def _head(self, head, states):
        queries, keys, values = ([self.linear(x, w) for x in states] for w in (head.query, head.key, head.value))
        outputs = []
        for i, query in enumerate(queries):
            visible = [j for j in range(i + 1) if head.offset in (None, i - j)]
            scores = [self.dot(query, keys[j]) for j in visible]
            outputs.append([self.attend(scores, [values[j][c] for j in visible]) for c in range(len(states[0]))])
        return outputs
