"""The `check` command."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from pausecomp.basics.text import printable
from pausecomp.cli import common

if TYPE_CHECKING:
    from pausecomp.tools.checker import Report

SHOWN = 2000  # characters of a failing input; --json has all of them


@click.command("check")
@click.argument("sources", metavar="SOURCE...", nargs=-1)
@click.option("--model", metavar="MODEL", help="Check this model file, not a new compile.")
@click.option("--vectors", metavar="FILE", help="Compare with INPUT OUTPUT lines, not with direct evaluation.")
@click.option("--samples", type=click.IntRange(1), metavar="N", help="How many inputs to try.")
@common.seed_option
@common.json_option
@common.engine_option
@common.device_option
@common.compile_options
def check_command(
    sources: tuple[str, ...], as_json: bool, expr: str | None, options: dict[str, Any], **settings: Any
) -> int:
    """Test the transformer against direct evaluation, or against vectors."""
    from pausecomp.tools.checker import check

    reports = []
    for source in common.all_sources(sources, expr, options):
        reports.append(check(source, **settings, **options))
        if not as_json:
            _print(reports[-1])
    if as_json:
        entries = [{"passed": report.passed, **asdict(report)} for report in reports]
        common.print_json(entries if len(entries) > 1 else entries[0])
    return 0 if all(report.passed for report in reports) else common.DIFFERENT


def _print(report: "Report") -> None:
    source, failure = printable(report.source), report.failure
    if failure is None:
        click.echo(f"{source}: ok in {report.precision} on {report.summary}")
        return
    click.echo(f"{source}: DIFFERENT in {report.precision}, among {report.summary}")
    for label, text in asdict(failure).items():
        cut = f"... ({len(text):,} characters; --json has them all)" if len(text) > SHOWN else ""
        click.echo(f"  {label:9}{printable(text[:SHOWN])}{cut}")
