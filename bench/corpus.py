"""Every benchmark of a corpus, the largest too: through the transformer against its vectors, and then proved."""

import time
import warnings
from collections.abc import Iterator
from pathlib import Path

from common import corpus_folder, duration, figure, table

import pausecomp

FOLDERS = ("iscas85", "epfl", "mcnc", "sequential")
LISTED = 50_000  # tokens, from which a file gets a row of its own


def measure(path: Path) -> tuple[int, int, bool, str, float]:
    """Tokens, bits, whether the vectors match on the sparse engine, the proof's verdict and its time."""
    circuit = pausecomp.read(path)
    model = pausecomp.compile(circuit)
    start = time.perf_counter()
    verdict = pausecomp.prove(circuit, model).verdict
    proving = time.perf_counter() - start
    matches = pausecomp.check(model, vectors=f"{path}.vectors").passed
    return model.info()["tokens"], model.info()["bits"], matches, verdict, proving


def rows(corpus: Path) -> Iterator[tuple[object, ...]]:
    pausecomp.prove("adder:8")  # imports
    groups: dict[str, list[tuple[int, int, bool, str, float]]] = {}
    for folder in FOLDERS:
        for vectors in sorted((corpus / folder).glob("*.vectors")):
            result = measure(vectors.with_suffix(""))
            groups.setdefault(f"all of {folder}", []).append(result)
            if result[0] >= LISTED:
                groups[vectors.stem] = [result]
    for name, results in sorted(groups.items(), key=lambda item: (len(item[1]) == 1, item[1][0][0])):
        tokens, bits, matches, verdicts, times = zip(*results, strict=True)
        counts = len(results), sum(matches), verdicts.count("proved")
        yield name, *counts, max(bits), f"{sum(tokens):,}", duration(sum(times)), figure(1e6 * sum(times) / sum(tokens))


def main() -> None:
    if corpus := corpus_folder(__doc__):
        warnings.simplefilter("ignore", UserWarning)  # files with latches
        header = ("circuits", "files", "match", "proved", "bits", "tokens", "time to prove", "µs a token")
        table("Benchmarks", header, rows(corpus))


if __name__ == "__main__":
    main()
