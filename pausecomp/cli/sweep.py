"""The `sweep` command."""

from collections import Counter
from typing import Any

import click

from pausecomp.basics.text import counted, printable
from pausecomp.cli import common

_SHOWN_REFUSALS = 5


@click.command("sweep")
@click.argument("sources", metavar="SOURCE...", nargs=-1)
@click.option("-o", "--output", metavar="FILE", multiple=True, help="A table: .csv, .json, .md or .tex. Repeatable.")
@click.option("--precision", metavar="LIST", multiple=True, help="auto (default), constant, log, fixed:R.S or a float.")
@click.option("--lowering", metavar="LIST", multiple=True, help="Circuits: plain, shallow, fit.")
@click.option("--rounding", metavar="LIST", multiple=True, help="Fixed point: zero, away, even, floor.")
@click.option("--accumulate", metavar="LIST", multiple=True, help="Fixed point: stepwise, exact.")
@click.option("--lengths", metavar="LIST", multiple=True, help="Programs: lengths of words; 1024 by default.")
@click.option("--scan", is_flag=True, help="Find the least format that works, or a format's shortest failing word.")
@click.option("--plot", metavar="FILE", help="A figure: .png, .svg or .pdf.")
@click.option("--panels", metavar="LIST", multiple=True, help="Which parts of the figure; all that apply by default.")
@click.option("--axes", metavar="X,Y", multiple=True, help="The two costs of a frontier panel. Repeatable.")
@click.option("--overwrite", is_flag=True, help="Start afresh, whatever the tables hold.")
@click.option("--jobs", type=click.IntRange(0), metavar="N", help="Processes; one a core by default, 0 for none.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--samples", type=click.IntRange(1), metavar="N", help="How many inputs to try in each cell.")
@common.seed_option
@click.option("--time-limit", type=float, metavar="SECONDS", help="For each proof; 60 by default, 0 for no proofs.")
@click.option("--max-length", type=click.IntRange(0), metavar="N", help="Programs: compile to be exact up to N.")
@click.option("--keep-all", is_flag=True, help="Give every signal and subformula a place of its own.")
@click.option("--allow-inexact", is_flag=True, hidden=True)  # a sweep always does
@common.minimize_option
@common.reading_options
@common.expr_option
@common.limit_option
def sweep_command(sources: tuple[str, ...], expr: str | None, **settings: Any) -> None:
    """Measure sizes, times and accuracy over a grid of sources and options.

    In a family's arguments and in a LIST, 4..256 doubles, {8,16} lists and {2..5} counts. An interrupted sweep goes on
    where it stopped. Without -o, the table is printed.
    """
    from pausecomp.experiments.sweeps import notations, sweep
    from pausecomp.experiments.sweeps.cells import VERDICTS

    given = {name: value for name, value in settings.items() if value is not None and value != ()}
    rows = sweep(common.all_sources(sources, expr, given), **given)
    if settings["output"]:
        verdicts = Counter(row["verdict"] for row in rows)
        tally = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in VERDICTS if verdicts[verdict])
        click.echo(f"{printable(', '.join(settings['output']))}: {counted(len(rows), 'row')} ({tally})")
    else:
        columns = notations.shown_columns(rows, settings["scan"])
        common.print_table(columns, ([notations.shown(row, name) for name in columns] for row in rows))
    reasons = list(dict.fromkeys((row["source"], row["note"]) for row in rows if row["verdict"] == "refused"))
    for source, reason in reasons[:_SHOWN_REFUSALS]:
        click.echo(f"note: refused {source}: {reason.removeprefix(f'{source}: ')}", err=True)
    if len(reasons) > _SHOWN_REFUSALS:
        click.echo(f"note: and {len(reasons) - _SHOWN_REFUSALS:,} more; a table's column note has them all", err=True)
