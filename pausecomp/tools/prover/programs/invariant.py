"""Asks Z3's Horn solver, Spacer, for an invariant.

Spacer may neither end nor answer to an interrupt, so it runs in a process of its own: this file, as a script. That also
leaves the caller free to look for a counterexample meanwhile.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

from pausecomp.basics import children

FOUND, NONE, UNKNOWN = 10, 11, 12  # the script's exit status: an invariant, a proof that there is none, or neither
MEGABYTES = 4000


@contextmanager
def search_for_invariant(clauses: str | None) -> Iterator[Callable[[], int | None]]:
    """Yields a function that gives the outcome, or None while the search goes on. The search ends with the block."""
    if clauses is None:
        yield lambda: UNKNOWN
        return
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with TemporaryDirectory() as folder:
        Path(folder, "clauses").write_text(clauses, encoding="utf-8")
        command = [sys.executable, "-P", __file__, str(Path(folder, "clauses"))]
        with children.started(command, stdout=DEVNULL, stderr=DEVNULL, env=environment) as child:
            yield child.poll


def _solve(text: str) -> int:
    import z3

    z3.set_param("memory_max_size", MEGABYTES)
    clauses, solver = z3.parse_smt2_string(text), z3.SolverFor("HORN")
    solver.set("fp.spacer.global", True)
    for rewrite in ("slice", "inline_linear", "inline_eager"):  # after which the invariant is not in our variables
        solver.set(f"fp.xform.{rewrite}", False)
    solver.add(clauses)
    if (answer := solver.check()) != z3.sat:
        return NONE if answer == z3.unsat else UNKNOWN
    # Spacer is not trusted: the plain solver checks its invariant against each clause.
    checker = z3.Solver()
    checker.add(z3.Not(solver.model().eval(z3.And(*clauses), model_completion=True)))
    return FOUND if checker.check() == z3.unsat else UNKNOWN


if __name__ == "__main__":
    os._exit(_solve(Path(sys.argv[1]).read_text(encoding="utf-8")))
