"""The `dataset` command."""

from collections import Counter
from typing import Any

import click

from pausecomp.basics.text import counted, printable
from pausecomp.cli import common


@click.command("dataset")
@click.argument("source", required=False)
@click.option("-o", "--output", metavar="FILE", required=True, help="Ends in .jsonl, .npz or .vectors.")
@click.option("--samples", type=click.IntRange(1), metavar="N", default=1000, help="How many rows; 1,000 by default.")
@click.option("--lengths", metavar="A..B", help="Programs: a range of lengths, or several; 1..50 by default.")
@click.option("--hints", is_flag=True, help="Add token sequences, targets, and the value of each gate or line.")
@click.option("--uniform", is_flag=True, help="Draw inputs uniformly, with no balance and no near misses.")
@click.option("--replace", is_flag=True, help="Let inputs repeat, to balance a sparse language.")
@click.option("--split", metavar="SHARES", help="Mark disjoint parts, as in 80,10,10 or train=4,test=1.")
@common.seed_option
@common.compile_options
def dataset_command(
    source: str | None, output: str, expr: str | None, options: dict[str, Any], **settings: Any
) -> None:
    """Write seeded inputs and labels to train on.

    With --hints or --layout, a circuit also gets the token sequences and targets of the model that the options give.
    """
    from pausecomp.experiments.datasets import dataset

    arrays = dataset(common.one_source(source, expr, options), output, **settings, **options)
    labels, misses = arrays["labels"], int(arrays["near_miss"].sum())
    ones = f"{int(labels.sum()):,} positive" if labels.shape[1] == 1 else f"{labels.shape[1]:,} outputs"
    sizes = (
        sorted(Counter(arrays["split"].tolist()).items(), key=lambda part: (-part[1], part[0]))
        if "split" in arrays
        else []
    )
    parts = f" ({', '.join(f'{size:,} {name}' for name, size in sizes)})" if sizes else ""
    click.echo(printable(f"{output}: {counted(len(labels), 'input')}{parts}, {ones}, {counted(misses, 'near miss')}"))
    if "line_scores" in arrays:
        name, score = max(zip(arrays["line_names"], arrays["line_scores"], strict=True), key=lambda line: line[1])
        alone = "; no word of these lengths was found on which the rest of the program matters" * bool(score == 1)
        click.echo(printable(f"the best single line scores {score:.1%}: {name:.200}{alone}"))
