"""The `explain` command."""

from pathlib import Path
from typing import Any

import click

from pausecomp.basics.files import check_output
from pausecomp.cli import common


@click.command("explain")
@click.argument("arguments", metavar="SOURCE INPUT", nargs=-1)
@click.option("-o", "--output", metavar="PAGE", help="Also write a page, as one .html file.")
@click.option("--inputs", "inputs_file", metavar="FILE", help="The layout recurrent: a CSV with a row for each cycle.")
@click.option("--signal", metavar="NAME", help="Show only what this signal or line depends on.")
@click.option("--model", metavar="MODEL", help="Explain this model file against SOURCE.")
@common.pair_option
@common.compile_options
def explain_command(
    arguments: tuple[str, ...],
    output: str | None,
    inputs_file: str | None,
    signal: str | None,
    model: str | None,
    pair_by: str | None,
    expr: str | None,
    options: dict[str, Any],
) -> None:
    """Show one run: what the source expects beside what the weights give.

    A saved model in place of SOURCE is shown without the expected values. In the layout recurrent, INPUT holds cycle
    after cycle: as one bit string, or as named values with an argument for each cycle.
    """
    from pausecomp.tools.explainer import explain

    source, inputs = common.source_and_rest(arguments, expr, options)
    given: list[Any] = [*inputs, *([] if inputs_file is None else [Path(inputs_file)])]
    if len(given) > 1 and all("=" in item for item in inputs) and inputs_file is None:
        given = [given]  # named values for one clock cycle each
    if len(given) != 1 and (given or not options.get("cycles")):
        raise click.UsageError("give exactly one INPUT; put one that has blanks in quotes")
    if output is not None:
        check_output(output, [source, model, inputs_file, options.get("library")])
    explanation = explain(source, given[0] if given else "", model, signal=signal, pair_by=pair_by, **options)
    if output is not None:
        explanation.save(output)
    click.echo(str(explanation))
