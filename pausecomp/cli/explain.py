"""The `explain` command."""

from typing import Any

import click

from pausecomp.basics.files import check_output
from pausecomp.cli import common


@click.command("explain")
@click.argument("arguments", metavar="SOURCE INPUT", nargs=-1)
@click.option("-o", "--output", metavar="PAGE", help="Also write a page, as one .html file.")
@click.option("--signal", metavar="NAME", help="Show only what this signal or line depends on.")
@click.option("--model", metavar="MODEL", help="Explain this model file against SOURCE, not a new compile.")
@common.pair_option
@common.compile_options
def explain_command(
    arguments: tuple[str, ...],
    output: str | None,
    signal: str | None,
    model: str | None,
    pair_by: str | None,
    expr: str | None,
    options: dict[str, Any],
) -> None:
    """Show one run: what the source expects beside what the weights give.

    A saved model in place of SOURCE is shown without the expected values.
    """
    from pausecomp.tools.explainer import explain

    source, inputs = common.source_and_rest(arguments, expr, options)
    if len(inputs) != 1:
        raise click.UsageError("give exactly one INPUT; put one that has blanks in quotes")
    if output is not None:
        check_output(output, [source, model, options.get("library")])
    explanation = explain(source, inputs[0], model, signal=signal, pair_by=pair_by, **options)
    if output is not None:
        explanation.save(output)
    click.echo(str(explanation))
