"""The default engine's route for models whose attention pattern does not depend on the input: trace once, replay many.

`structure` shows that from the weights and finds the `pattern`. A `history` then runs the model on all inputs at once,
with circuit nodes in place of bits: its `timelines` evaluate a token only when something has changed, by a plan that
the `planner` works out in the model's arithmetic. A `tape` replays the nodes that are asked for on a real batch.
"""

from pausecomp.engines.replay.history import FREE, History
from pausecomp.engines.replay.loop import Loop
from pausecomp.engines.replay.tracer import Tracer, tracer

__all__ = ["FREE", "History", "Loop", "Tracer", "tracer"]
