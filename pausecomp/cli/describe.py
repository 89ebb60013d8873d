"""Commands that only describe: `info`, `tokens` and `families`."""

from collections.abc import Iterable
from typing import Any

import click

from pausecomp.basics.text import printable
from pausecomp.cli import common


@click.command("info")
@click.argument("source", required=False)
@common.json_option
@common.compile_options
def info_command(source: str | None, as_json: bool, expr: str | None, options: dict[str, Any]) -> None:
    """Show the sizes of a source's model, or of a saved one."""
    facts = common.one_model(source, expr, options).info()
    if as_json:
        common.print_json(facts)
        return
    width = max(map(len, facts))
    for name, value in facts.items():
        if value is not None:
            click.echo(f"{name:{width}}  {printable(_shown(value))}")


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


@click.command("tokens")
@click.argument("source", required=False)
@common.compile_options
def tokens_command(source: str | None, expr: str | None, options: dict[str, Any]) -> None:
    """List the tokens of a circuit's model, and what each holds and reads."""
    from pausecomp.basics.errors import InputError
    from pausecomp.compiler import with_transformer
    from pausecomp.models.circuit import CircuitModel
    from pausecomp.models.layouts import Token

    model = with_transformer(common.one_model(source, expr, options))
    if not isinstance(model, CircuitModel):
        raise InputError(f"{model.name} is a program, whose tokens are just the symbols of a word; see pausecomp info")
    common.print_table(Token._fields, (_spelt(token) for token in model.tokens()))


def _spelt(row: Iterable[object]) -> list[str]:
    """Several addresses are joined by commas, and no cell is left blank."""
    return [(",".join(map(str, cell)) if isinstance(cell, tuple) else str(cell)) or "-" for cell in row]


@click.command("families")
def families_command() -> None:
    """List the built-in families, which are written name:args."""
    from pausecomp.sources.families import families

    rows = [(f.usage, f.kind, f.depth, f.size, f.summary) for f in families().values()]
    common.print_table(("family", "class", "depth", "size", "computes"), rows)
