"""The `check` command."""

from dataclasses import asdict
from typing import Any

import click

from pausecomp.cli import common


@click.command("check")
@click.argument("sources", metavar="SOURCE...", nargs=-1)
@click.option("--model", metavar="MODEL", help="Check this model file or export against SOURCE.")
@click.option("--vectors", metavar="FILE", help="Compare with INPUT OUTPUT lines or a CSV, not with the source.")
@click.option("--samples", type=click.IntRange(1), metavar="N", help="How many inputs to try.")
@common.seed_option
@common.pair_option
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
            click.echo(str(reports[-1]))
    if as_json:
        entries = [{"passed": report.passed, **asdict(report)} for report in reports]
        common.print_json(entries if len(entries) > 1 else entries[0])
    return 0 if all(reports) else common.DIFFERENT
