"""The `sweep` and `frontier` commands."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import click

from pausecomp.basics.text import counted, printable
from pausecomp.cli import common

_SHOWN_REFUSALS = 5


def _list_option(name: str, text: str) -> common.Function:
    return click.option(name, metavar="LIST", multiple=True, help=text)


_SHARED: list[Callable[[Any], Any]] = [
    click.argument("sources", metavar="SOURCE...", nargs=-1),
    click.option("-o", "--output", metavar="FILE", multiple=True, help="A table: .csv, .json, .md, .tex. Repeatable."),
    _list_option("--layout", "Circuits: wires, gates, chain, wide."),
    _list_option("--lut", "Circuits: inputs of a lookup table, 2 to 8."),
    _list_option("--radix", "Circuits: the base of addresses, from 2."),
    _list_option("--precision", "auto (default), constant, log, fixed:R.S or a float."),
    _list_option("--lowering", "Circuits: plain, shallow, fit."),
    _list_option("--rounding", "Fixed point: zero, away, even, floor."),
    _list_option("--accumulate", "Fixed point: stepwise, exact."),
    common.budget_option,
    click.option("--plot", metavar="FILE", help="A figure: .png, .svg or .pdf."),
    click.option("--axes", metavar="X,Y", multiple=True, help="The two costs of a frontier panel. Repeatable."),
    click.option("--overwrite", is_flag=True, help="Start afresh, whatever the tables hold."),
    click.option("--jobs", type=click.IntRange(0), metavar="N", help="Processes; one a core by default, 0 for none."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option("--keep-all", is_flag=True, help="Give every signal and subformula a place of its own."),
    common.minimize_option,
    common.reading_options,
    common.expr_option,
    common.limit_option,
]


def _shared(command: common.Function) -> common.Function:
    return reduce(lambda function, decorate: decorate(function), reversed(_SHARED), command)


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None and value != ()}


def _print_rows(rows: Sequence[dict[str, Any]], columns: Sequence[str], outputs: Sequence[str]) -> None:
    """The table, or only a tally if it went to files."""
    from pausecomp.experiments.sweeps.cells import VERDICTS
    from pausecomp.experiments.sweeps.notations import shown

    if outputs:
        verdicts = Counter(row["verdict"] for row in rows)
        tally = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in VERDICTS if verdicts[verdict])
        click.echo(f"{printable(', '.join(outputs))}: {counted(len(rows), 'row')} ({tally})")
    else:
        common.print_table(columns, ([shown(row, name) for name in columns] for row in rows))


@click.command("frontier")
@_shared
@click.option("--time-limit", type=float, metavar="SECONDS", help="For each proof; 60 by default.")
@common.json_option
def frontier_command(sources: tuple[str, ...], expr: str | None, as_json: bool, **settings: Any) -> None:
    """List the cheapest transformers for a circuit, each one proved.

    No other model beats them in layers, width, pause tokens, generated tokens, bits and parameters at once. The search
    covers layouts, table sizes, radixes, lowerings and formats; an option that you give narrows it. Sources that are
    proved equal share one frontier.
    """
    from pausecomp.experiments.sweeps.frontiers import SHOWN, frontier

    rows = frontier(common.all_sources(sources, expr, settings), **_given(settings))
    if as_json:
        common.print_json(rows)
    else:
        _print_rows(rows, SHOWN, settings["output"])


@click.command("sweep")
@_shared
@_list_option("--lengths", "Programs: lengths of words; 1024 by default.")
@click.option("--scan", is_flag=True, help="Find the least format that works, or a format's shortest failing word.")
@_list_option("--panels", "Which parts of the figure; all that apply by default.")
@click.option("--samples", type=click.IntRange(1), metavar="N", help="How many inputs to try in each cell.")
@common.seed_option
@click.option("--time-limit", type=float, metavar="SECONDS", help="For each proof; 60 by default, 0 for no proofs.")
@click.option("--max-length", type=click.IntRange(0), metavar="N", help="Programs: compile to be exact up to N.")
@click.option("--allow-inexact", is_flag=True, hidden=True)  # a sweep always does
def sweep_command(sources: tuple[str, ...], expr: str | None, **settings: Any) -> None:
    """Measure sizes, times and accuracy over a grid of sources and options.

    In a family's arguments and in a LIST, 4..256 doubles, {8,16} lists and {2..5} counts. An interrupted sweep goes on
    where it stopped. Without -o, the table is printed.
    """
    from pausecomp.experiments.sweeps import notations, sweep

    rows = sweep(common.all_sources(sources, expr, settings), **_given(settings))
    _print_rows(rows, notations.shown_columns(rows, settings["scan"]), settings["output"])
    reasons = list(dict.fromkeys((row["source"], row["note"]) for row in rows if row["verdict"] == "refused"))
    for source, reason in reasons[:_SHOWN_REFUSALS]:
        click.echo(f"note: refused {source}: {reason.removeprefix(f'{source}: ')}", err=True)
    if len(reasons) > _SHOWN_REFUSALS:
        click.echo(f"note: and {len(reasons) - _SHOWN_REFUSALS:,} more; a table's column note has them all", err=True)
