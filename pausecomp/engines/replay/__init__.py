"""The default engine's route for models whose attention does not depend on the input: trace once, replay many times.

Tracing runs the model on all inputs at once, with the nodes of a circuit in place of bits. These words are used:

    structure  what the weights show before any input is seen: which channels change, and who attends to whom
    kind       the positions whose rows of the position table look the same to the networks and the readout
    literal    a node of the traced circuit, or its negation
    choice     a variable with a few states, and a literal that holds in each state but the first
    count      a variable that is a weighted sum of literals, and stands in for a long sum of choices
    shape      a token's state with its literals left out: each channel is a constant, or a table over a choice
    plan       what one step does to a token, given its kind, its shape and those of the tokens that it attends to
    timeline   the times at which a token changes; each of these *events* has a shape and its literals
    history    the result of tracing: the timelines of all tokens, and the gates that their literals refer to
    tape       some gates of a history as bitwise operations, which run on a batch with one bit for each input

Take y = a AND b in the layout `wires`. Its tokens are a, b, an Arg for each wire, and the Type of y.

1. `structure` finds that each Arg attends to its input in layer 1, and the Type to both Args in layer 2.
2. After the embedding, the tokens a and b have one shape, "value is 0 or 1 by a choice", with the literals a and b.
3. The loop in `timelines` comes to the first Arg in layer 1, and has no plan for it. The `planner` works the layer out
   in the model's arithmetic, as a table over the source's choice. The plan is "that shape, with the literal negated".
   The second Arg has the same kind and shapes, so it only looks the plan up. Their literals are ~a and ~b.
4. For the Type in layer 2, the head's sum is a table over the count of true Args, and the network makes it 1 where the
   count is 0. That plan has one gate, so the history gains g = OR(~a, ~b), and the Type's literal is ~g.
5. The readout's test "value > ½" is the literal ~g, and its `tape` is the one operation (a & b) ^ 0.
"""

from pausecomp.engines.replay.history import FREE, History
from pausecomp.engines.replay.tracer import Tracer, tracer

__all__ = ["FREE", "History", "Tracer", "tracer"]
