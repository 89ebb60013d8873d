"""What ABC is told to do. Every command here is bounded by counts and none by the clock, so results repeat.

Commands that begin with & work in a second store of ABC's, which `&get` fills and `&put` empties.
"""

from typing import NamedTuple

from circuits.circuit import Circuit
from circuits.synthesis.abc import PREPARED

Scripts = tuple[str, ...]

MIDDLE_SIZES = 4, 5, 6  # the only sizes of table that `lutpack`, `lutmin` and `&satlut` make
FEW_INPUTS = 12  # up to here, a circuit is also rebuilt from its truth table
MANY_GATES = 20_000


class Recipe(NamedTuple):
    """Each *opening* is applied to the source. The first is mild, so that its result is the easiest to prove.

    The second is the one quick try. It may read the result of the `preparation`, which serves every size of table and
    works in the second store.

    A *move* is applied to an earlier result, and has one script of each stage. Move n takes script n of each, counting
    round; the stages have coprime lengths, so that all combinations come up.
    """

    openings: Scripts
    preparation: Scripts = ()
    stages: tuple[Scripts, ...] = ()

    def move(self, number: int) -> str:
        return "; ".join(["strash", *(stage[number % len(stage)] for stage in self.stages)])


def _second(script: str) -> str:
    return f"&get; {script}; &put"


# Rewriting and resubstitution over growing windows, with no regard for depth.
_SHRINK = "; ".join(f"balance -l; resub -l -K {k}; rewrite -lz; resub -l -K {k} -N 2; refactor -lz" for k in (6, 10))
_FACTOR = "dch; if -a -K 4; mfs2; sop; fx; strash; dc2"
_BALANCE = _second("&sopb -C 16; &st; &sopb -C 16; &st")


def _collapsed(circuit: Circuit, cubes: int = 300) -> str:
    """Each output as a sum of products of the inputs, by way of decision diagrams, unless either grows large.

    `sop` does not stop the script when it gives up. `splitsop` then does, and otherwise has nothing to split.
    """
    return f"collapse -B {min(2_000 + 8 * circuit.num_gates, 100_000)}; sop -C {cubes}; splitsop -N {cubes + 1}"


def _mildly(circuit: Circuit, script: str) -> str:
    """A large circuit first loses the signals that are easily shown to repeat others.

    A proof compares signals on the two sides, and in a divider its work would otherwise go into those repeats.
    """
    return f"{_second('&fraig -x -C 100')}; {script}" if circuit.num_gates > MANY_GATES else script


def two_levels(circuit: Circuit) -> Recipe:
    return Recipe((_collapsed(circuit, cubes=1_000),))


def few_gates(circuit: Circuit) -> Recipe:
    rewrites = _SHRINK, _FACTOR, _second("&syn4"), "dc2", _second("&synch2; &if -a -K 6; &st")
    openings = _mildly(circuit, "dc2"), f"dc2; {_SHRINK}", f"{_collapsed(circuit)}; strash; dc2"
    return Recipe(openings, stages=(rewrites, ("dc2", _SHRINK)))


def shallow_tables(circuit: Circuit, size: int) -> Recipe:
    k = f"-K {size} -C 16"
    preparation = *["&synch2; &if -K 6; &st; &sopb; &st"] * 2, "&synch2"
    speedup = f"dch; if -K {size}; speedup; if -K {size}; strash"
    rewrites = _BALANCE, speedup, _second("&dsdb; &st"), _BALANCE, _second("&syn2")
    mappings = _second(f"&dch; &if {k}"), _second(f"&synch2; &if {k}"), f"dch; if {k}"
    polishes = "mfs2", "mfs2" + "; lutpack" * (size in MIDDLE_SIZES)
    mild = _second(f"&st; &sopb; &st; &if -K {size}") if circuit.num_gates > MANY_GATES else f"if {k}; mfs2"
    openings = _mildly(circuit, mild), f"&r {PREPARED}; &if -K {size}; &put; mfs2"
    return Recipe(openings + _rebuilt(circuit, size, mappings[2], "mfs2"), preparation, (rewrites, mappings, polishes))


def few_tables(circuit: Circuit, size: int) -> Recipe:
    k, by_sat = f"-a -K {size} -C 16", "; &satlut" * (size in MIDDLE_SIZES)
    rewrites = _SHRINK, "dch; if -a -K 3; mfs2 -a -W 4 -M 500; strash", _second("&syn3"), "strash", _FACTOR
    mappings = _second(f"&synch2; &if {k}{by_sat}"), _second(f"&dch; &if {k}{by_sat}"), f"dch -f; if {k}"
    polishes = (
        "mfs2 -a -L 100" + "; lutpack -z -L 100; mfs2 -a -L 100" * (size in MIDDLE_SIZES),
        "mfs -a -e -W 4 -L 100",
    )
    openings = _mildly(circuit, f"if {k}; mfs2 -a"), f"&r {PREPARED}; &if -a -K {size}; &put; mfs2 -a"
    rebuilt = _rebuilt(circuit, size, mappings[2], polishes[0])
    return Recipe(openings + rebuilt, ("&put; dc2; &get; &syn3", "&synch2"), (rewrites, mappings, polishes))


def _rebuilt(circuit: Circuit, size: int, mapping: str, polish: str) -> Scripts:
    """Openings that forget the source's structure."""
    by_cubes = f"{_collapsed(circuit)}; strash; dc2; {mapping}; {polish}"
    by_decomposition = f"collapse; lutmin -K {min(size, MIDDLE_SIZES[-1])}; {polish}"
    return (by_cubes, by_decomposition) if circuit.num_inputs <= FEW_INPUTS and size >= MIDDLE_SIZES[0] else (by_cubes,)
