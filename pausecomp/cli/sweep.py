"""The `sweep` and `frontier` commands."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import click

from pausecomp.basics.layouts import TRAITS
from pausecomp.basics.text import counted, printable
from pausecomp.cli import common

_SHOWN_REFUSALS = 5


def _list_option(name: str, text: str) -> common.Function:
    return click.option(name, metavar="LIST", multiple=True, help=text)


_shared = common.stacked(
    click.argument("sources", metavar="SOURCE...", nargs=-1),
    click.option("-o", "--output", metavar="FILE", multiple=True, help="A table: .csv, .json, .md, .tex. Repeatable."),
    _list_option("--layout", f"Circuits: {', '.join(TRAITS)}."),
    _list_option("--lut", "Circuits: inputs of a lookup table, 2 to 8."),
    _list_option("--radix", "Circuits: the base of addresses, from 2."),
    _list_option("--optimize", "Circuits: rewrite through ABC for depth or size, or none."),
    common.effort_option,
    _list_option("--precision", "auto (default), constant, log, fixed:R.S or a float."),
    _list_option("--lowering", "Circuits: plain, shallow, fit."),
    _list_option("--rounding", "Fixed point: zero, away, even, floor."),
    _list_option("--accumulate", "Fixed point: stepwise, exact."),
    common.budget_option,
    _list_option("--columns", "The columns of the printed table, and of .md and .tex files."),
    click.option("--plot", metavar="FILE", help="A figure: .png, .svg or .pdf."),
    click.option("--axes", metavar="X,Y", multiple=True, help="The two costs of a frontier panel. Repeatable."),
    click.option("--overwrite", is_flag=True, help="Start afresh, whatever the tables hold."),
    click.option("--jobs", type=click.IntRange(0), metavar="N", help="Workers; one per core by default, 0 for none."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option("--keep-all", is_flag=True, help="Give every signal and subformula a place of its own."),
    common.minimize_option,
    common.expr_option,
    common.limit_option,
)


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None and value != ()}


def _print_rows(rows: Sequence[dict[str, Any]], usual: Sequence[str], settings: dict[str, Any]) -> None:
    """The table, or only a tally if it went to files."""
    from pausecomp.experiments.sweeps.cells import VERDICTS
    from pausecomp.experiments.sweeps.notations import chosen, shown

    if outputs := settings["output"]:
        verdicts = Counter(row["verdict"] for row in rows)
        tally = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in VERDICTS if verdicts[verdict])
        click.echo(f"{printable(', '.join(outputs))}: {counted(len(rows), 'row')} ({tally})")
    else:
        columns = chosen(settings["columns"], "a column", list(rows[0])) or usual
        common.print_table(columns, ([shown(row, name) for name in columns] for row in rows))


@click.command("frontier")
@_shared
@common.reading_options
@_list_option("--costs", "The costs that count, such as layers,extra_tokens; all six by default.")
@click.option("--within", metavar="SHARE", help="Leave out a model if a listed one is at most, say, 10% worse.")
@click.option("--all", "every", is_flag=True, help="Print every model, not a short list.")
@click.option("--time-limit", type=float, metavar="SECONDS", help="Time for each proof; 60 by default.")
@common.json_option
def frontier_command(sources: tuple[str, ...], expr: str | None, every: bool, as_json: bool, **settings: Any) -> None:
    """List the cheapest transformers for a circuit, each one proved.

    No other model beats them in layers, width, pause tokens, generated tokens, bits and parameters at once. The search
    covers layouts, table sizes, logic synthesis, radixes, lowerings and formats; an option that you give narrows it.
    Sources that are proved equal share one frontier. A long list is shortened, except in files and JSON.
    """
    from pausecomp.experiments.sweeps.frontiers import SHOWN, frontier

    short = not (every or as_json or settings["output"])
    rows = frontier(common.all_sources(sources, expr, settings), short=short, **_given(settings))
    if as_json:
        common.print_json(rows)
    else:
        _print_rows(rows, SHOWN, settings)


@click.command("sweep")
@_shared
@common.reading_options_but("cycles", "parameter")
@click.option(
    "--parameter", metavar="NAME=LIST", multiple=True, help="HDL: values of a parameter of the top, as in W=4..16."
)
@_list_option("--cycles", "Circuits: numbers of clock cycles.")
@_list_option("--lengths", "Programs: lengths of words; 1024 by default.")
@click.option("--scan", is_flag=True, help="Find the least format that works, or a format's shortest failing word.")
@_list_option("--panels", "The panels of the figure; by default, all in which something varies.")
@click.option("--samples", type=click.IntRange(1), metavar="N", help="How many inputs to try in each cell.")
@common.seed_option
@click.option("--time-limit", type=float, metavar="SECONDS", help="For each proof; 60 by default, 0 for no proofs.")
@click.option("--max-length", type=click.IntRange(0), metavar="N", help="Programs: compile to be exact up to N.")
@click.option("--allow-inexact", is_flag=True, hidden=True)  # a sweep always does
def sweep_command(sources: tuple[str, ...], expr: str | None, **settings: Any) -> None:
    """Measure sizes, times and accuracy over a grid of sources and options.

    In a family's arguments and in a LIST, 4..32 stands for 4, 8, 16 and 32, {8,16} for 8 and 16, and {2..5} for 2, 3,
    4 and 5. An interrupted sweep goes on where it stopped. Without -o, the table is printed.
    """
    from pausecomp.experiments.sweeps import notations, sweep

    unlisted = settings | {"cycles": None, "parameter": ()}  # the sweep applies each of those in turn
    rows = sweep(common.all_sources(sources, expr, unlisted), **_given(settings))
    _print_rows(rows, notations.shown_columns(rows, settings["scan"]), settings)
    reasons = list(dict.fromkeys((row["source"], row["note"]) for row in rows if row["verdict"] == "refused"))
    for source, reason in reasons[:_SHOWN_REFUSALS]:
        click.echo(f"note: refused {source}: {reason.removeprefix(f'{source}: ')}", err=True)
    if len(reasons) > _SHOWN_REFUSALS:
        click.echo(f"note: and {len(reasons) - _SHOWN_REFUSALS:,} more; a table's column note has them all", err=True)
