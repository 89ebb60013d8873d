"""The options and the printing that commands share."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce, wraps
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from pausecomp.basics.errors import InputError
from pausecomp.basics.layouts import TRAITS
from pausecomp.basics.limits import size_limits
from pausecomp.basics.options import ACCUMULATIONS, ENGINES, GOALS, LOWERINGS, MUXES, PAIRINGS, ROUNDINGS, Options
from pausecomp.basics.text import printable

if TYPE_CHECKING:
    from pausecomp.models.base import Runnable
    from pausecomp.sources import Source

DIFFERENT, UNDECIDED = 1, 3
Function = Callable[..., Any]


def choice(values: Sequence[str]) -> click.Choice[str]:
    return click.Choice(values, case_sensitive=False)


def stacked(*decorators: Function) -> Function:
    return lambda command: reduce(lambda function, decorate: decorate(function), reversed(decorators), command)


def _set_limits(context: click.Context, _: click.Parameter, given: Sequence[str]) -> None:
    for text in given:
        match = re.fullmatch(r"(\w+)=([0-9][0-9_,]{0,40})(?:[eE]([0-9]{1,2}))?", text.strip())
        if not match:
            raise click.BadParameter(f"{text!r} is not NAME=N, as in gates=50000000")
        value = int(re.sub("[_,]", "", match[2])) * 10 ** int(match[3] or 0)
        context.with_resource(size_limits(**{match[1].lower(): value}))


limit_option = click.option(
    "--limit", metavar="NAME=N", multiple=True, expose_value=False, callback=_set_limits, help="Change a size limit."
)
minimize_option = click.option("--minimize", is_flag=True, help="Circuits: minimise sums of products with Espresso.")
effort_option = click.option(
    "--effort", type=int, metavar="N", help="How hard ABC tries: 0 is one quick try; --optimize has 1 by default."
)
budget_option = click.option(
    "--budget", metavar="NAME=N,...", help="Circuits: find the smallest model within, say, layers=20,pauses=0."
)
engine_option = click.option(
    "--engine", type=choice(ENGINES), default="sparse", help="sparse by default; dense follows the definition, slowly."
)
device_option = click.option("--device", metavar="DEVICE", default="cpu", help="A torch device, such as cuda.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), metavar="S", default=0, help="The random seed; 0 by default."
)
pair_option = click.option("--pair-by", type=choice(PAIRINGS), help="Circuits: how two sides' ports are matched.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

_READING_OPTIONS = {
    "alphabet": click.option("--alphabet", metavar='"a b c"', help="Programs: the symbols, if the source has none."),
    "top": click.option("--top", metavar="NAME", help="HDL: the top module, if there is a choice."),
    "parameter": click.option("--parameter", metavar="NAME=VALUE", multiple=True, help="HDL: set a top parameter."),
    "define": click.option("--define", metavar="NAME[=VALUE]", multiple=True, help="Verilog: define a macro."),
    "library": click.option(
        "--library", metavar="PATH", multiple=True, help="HDL: cells, or the design's other files or folder."
    ),
    "include": click.option("--include", metavar="DIR", multiple=True, help="Verilog: a folder of included files."),
    "cycles": click.option("--cycles", type=click.IntRange(1), metavar="N", help="Circuits: unroll N clock cycles."),
    "mux": click.option("--mux", type=choice(MUXES), help=".bench: whether MUX(1, a, b) is a (first) or b."),
}
_COMPILE_OPTIONS = {
    "precision": click.option(
        "--precision",
        metavar="P",
        help="auto (default), constant, log, fixed:R.S, float64, float32, bfloat16, float16.",
    ),
    "layout": click.option("--layout", type=choice(list(TRAITS)), help="Circuits: the layout; wires by default."),
    "lut": click.option("--lut", type=int, metavar="K", help="Circuits: lookup tables of K inputs, 2 to 8."),
    "radix": click.option("--radix", type=int, metavar="R", help="Circuits: the base of addresses; 2 by default."),
    "lowering": click.option("--lowering", type=choice(LOWERINGS), help="Circuits: how large gates are split."),
    "rounding": click.option("--rounding", type=choice(ROUNDINGS), help="Fixed point: ties toward zero by default."),
    "accumulate": click.option("--accumulate", type=choice(ACCUMULATIONS), help="Fixed point: when sums are clamped."),
    "allow_inexact": click.option("--allow-inexact", is_flag=True, help="Only warn if a model cannot be exact."),
    "max_length": click.option("--max-length", type=click.IntRange(0), metavar="N", help="Programs: be exact up to N."),
    "keep_all": click.option("--keep-all", is_flag=True, help="Give every signal and subformula a place of its own."),
    "optimize": click.option(
        "--optimize", type=choice((*GOALS, "none")), help="Circuits: rewrite through ABC for few layers or tokens."
    ),
    "effort": effort_option,
    "minimize": minimize_option,
    "budget": budget_option,
    **_READING_OPTIONS,
}


class _Regex(str):
    """The text of `--regex`."""


def expr_option(command: Function) -> Function:
    """Adds `--expr` and `--regex`. Either arrives as `expr`."""

    @click.option("--expr", metavar="TEXT", help="An expression or a formula, in place of SOURCE.")
    @click.option("--regex", metavar="TEXT", help="A regular expression in Python's syntax, in place of SOURCE.")
    @wraps(command)
    def either(expr: str | None, regex: str | None, **arguments: Any) -> Any:
        if expr is not None and regex is not None:
            raise click.UsageError("give either --expr or --regex")
        return command(expr=expr if regex is None else _Regex(regex), **arguments)

    return either


def reading_options_but(*left_out: str) -> Function:
    """Adds the options for reading a SOURCE, which arrive as keywords."""
    return stacked(*(option for name, option in _READING_OPTIONS.items() if name not in left_out))


reading_options = reading_options_but()


def compile_options(command: Function) -> Function:
    """Adds `--expr`, `--limit` and the compile options. Those of the last that were given arrive as `options`."""

    @wraps(command)
    def gathered(**arguments: Any) -> Any:
        given = {name: arguments.pop(name) for name in _COMPILE_OPTIONS}
        options = {name: value for name, value in given.items() if value not in (None, ()) and value is not False}
        return command(options=options, **arguments)

    return stacked(expr_option, *_COMPILE_OPTIONS.values(), limit_option)(gathered)


def all_sources(arguments: Sequence[str], expr: str | None, options: Mapping[str, Any]) -> list[Source]:
    """The sources that the arguments and `--expr` name: at least one."""
    from pausecomp.sources import parse, regular

    if expr is None and not arguments:
        raise click.UsageError("give a SOURCE: a file, a family such as parity:8, --expr TEXT or --regex TEXT")
    if isinstance(expr, _Regex):
        return [regular.PREFIX + expr, *arguments]
    reading = {name: options.get(name) for name in _READING_OPTIONS}
    try:
        return [*arguments] if expr is None else [parse(expr, **reading), *arguments]
    except InputError as error:
        if not re.search(r"[*+?]($|[)|])", expr or ""):  # a repeat, since no operand follows
            raise
        raise InputError(f"{error}\nfor a regular expression, use --regex in place of --expr") from None


def one_source(argument: str | None, expr: str | None, options: Mapping[str, Any]) -> Source:
    if argument is not None and expr is not None:
        raise click.UsageError("give either a SOURCE or --" + ("regex" if isinstance(expr, _Regex) else "expr"))
    return all_sources([] if argument is None else [argument], expr, options)[0]


def one_model(argument: str | None, expr: str | None, options: Mapping[str, Any]) -> Runnable:
    from pausecomp.compiler import model_of

    return model_of(one_source(argument, expr, options), Options.of(options))


def source_and_rest(
    arguments: Sequence[str], expr: str | None, options: Mapping[str, Any]
) -> tuple[Source, Sequence[str]]:
    """For `SOURCE INPUT...`: with `--expr`, every argument is an input."""
    taken = int(expr is None)
    return all_sources(arguments[:taken], expr, options)[0], arguments[taken:]


def print_lines(lines: Iterable[str]) -> None:
    remaining = iter(lines)
    while block := list(islice(remaining, 4096)):
        click.echo("\n".join(block))


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(header), *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print_lines("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
