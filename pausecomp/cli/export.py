"""The `export` command."""

from typing import Any

import click

from pausecomp.basics.text import counted, printable
from pausecomp.cli import common


@click.command("export")
@click.argument("sources", metavar="SOURCE...", nargs=-1)
@click.option("-o", "--output", metavar="DIR", required=True, help="The folder to write.")
@common.compile_options
def export_command(sources: tuple[str, ...], output: str, expr: str | None, options: dict[str, Any]) -> None:
    """Write a stock Hugging Face checkpoint, from a source or a saved float model.

    Circuits become GPT-2 and programs OpenAI-GPT, with room for words of --max-length symbols (1,024 by default).
    """
    from pausecomp.tools.exporter import export
    from pausecomp.tools.exporter.card import about_types

    given = common.all_sources(sources, expr, options)
    done = export(given if len(given) > 1 else given[0], output, **options)
    click.echo(
        f"{printable(output)}: {done.architecture} with {counted(done.layers, 'layer')} of width {done.width:,} "
        f"in {done.precision}, {done.parameters:,} parameters"
    )
    reach = f"sequences of {done.positions:,} tokens"
    if done.safe_length is not None:
        safe = f"safe length {done.safe_length:,}" if done.safe_length >= 0 else "no safe length"
        reach = f"words of up to {counted(done.positions - 1, 'symbol')} ({safe})"
    click.echo(f"it takes {reach}, and was checked in stock transformers on {counted(done.checked, 'input')}")
    click.echo(f"on those, {about_types(done.right_in)}")
