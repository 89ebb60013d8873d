"""How much faster a sweep is with two jobs than with one, on a grid of equal cells.

    python bench/jobs.py [CELLS]

The times include starting the workers. It fails unless two jobs take under three quarters of the time, and give the
same rows. It needs two idle cores.
"""

import sys
import time

import pausecomp


def timed(source: str, jobs: int) -> tuple[float, list[dict[str, object]]]:
    started = time.perf_counter()
    rows = pausecomp.sweep(source, jobs=jobs)
    untimed = [{name: value for name, value in row.items() if not name.endswith("_seconds")} for row in rows]
    return time.perf_counter() - started, untimed


def main(cells: int) -> int:
    source = f"random-ac0:64,depth=8,size=8000,seed={{1..{cells}}}"
    timed("or:2", 1)  # so that neither run pays for reading torch from the disk
    (one, rows), (two, same) = timed(source, 1), timed(source, 2)
    verdicts = ", ".join(sorted({str(row["verdict"]) for row in rows}))
    print(f"{len(rows)} cells of {source} ({verdicts}); the rows {'agree' if rows == same else 'DIFFER'}")
    for note in sorted({str(row["note"]) for row in rows + same if row["note"]})[:3]:
        print(f"note: {note}")
    print(f"one job {one:.1f} s, two jobs {two:.1f} s: {one / two:.2f} times as fast")
    return 0 if rows == same and verdicts == "proved" and two < 0.75 * one else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 24))
