"""The `prove` command."""

from dataclasses import asdict
from typing import Any

import click

from pausecomp.basics.text import printable
from pausecomp.cli import common

_STATUS = {"proved": 0, "different": common.DIFFERENT, "undecided": common.UNDECIDED}


@click.command("prove")
@click.argument("source", required=False)
@click.option("--model", metavar="MODEL", help="Prove this model file equal to SOURCE.")
@click.option("--against", metavar="SOURCE", help="Compare with another circuit, program or regular expression.")
@click.option("--up-to", type=click.IntRange(0), metavar="N", help="Programs: only the words up to this length.")
@click.option("--time-limit", type=float, metavar="SECONDS", help="For the proof; 60 by default, inf for none.")
@common.pair_option
@common.json_option
@common.compile_options
def prove_command(source: str | None, as_json: bool, expr: str | None, options: dict[str, Any], **settings: Any) -> int:
    """Prove a model equal to its source on all inputs, or compare two sources."""
    from pausecomp.tools.prover import prove

    given = {name: value for name, value in settings.items() if value is not None}
    proof = prove(common.one_source(source, expr, options), **given, **options)
    if as_json:
        common.print_json(asdict(proof))
    else:
        common.print_lines(map(printable, str(proof).split("\n")))
    return _STATUS[proof.verdict]
