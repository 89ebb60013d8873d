"""The `dataset` command."""

from typing import Any

import click

from pausecomp.basics.text import counted, printable
from pausecomp.cli import common


@click.command("dataset")
@click.argument("source", required=False)
@click.option("-o", "--output", metavar="FILE", required=True, help="Ends in .jsonl, .npz or .vectors.")
@click.option("--samples", type=click.IntRange(1), metavar="N", default=1000, show_default=True)
@click.option("--lengths", metavar="A..B", help="Programs: a range of lengths, or several; 1..50 by default.")
@click.option("--hints", is_flag=True, help="Add each pause token's value, or each line's and the allowed symbols.")
@common.seed_option
@common.compile_options
def dataset_command(
    source: str | None, output: str, expr: str | None, options: dict[str, Any], **settings: Any
) -> None:
    """Write seeded inputs and labels to train on.

    The compile options choose the model whose pause tokens a circuit's hints belong to.
    """
    from pausecomp.experiments.datasets import dataset

    arrays = dataset(common.one_source(source, expr, options), output, **settings, **options)
    labels, misses = arrays["labels"], int(arrays["near_miss"].sum())
    ones = f"{int(labels.sum()):,} positive" if labels.shape[1] == 1 else f"{labels.shape[1]:,} outputs"
    click.echo(f"{printable(output)}: {counted(len(labels), 'input')}, {ones}, {counted(misses, 'near miss')}")
