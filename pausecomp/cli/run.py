"""Commands that run a model: `run` and `generate`."""

from collections.abc import Iterable
from typing import Any

import click

from pausecomp.basics.options import Options
from pausecomp.cli import common

_NO_INPUT = "give at least one INPUT, or --inputs FILE"
_UNFINISHED = {
    "dead end": "a dead end, where the model allows no symbol and no EOS",
    "cut off": "cut off before EOS; raise --max-symbols",
}


@click.command("run")
@click.argument("arguments", metavar="SOURCE [INPUT...]", nargs=-1)
@click.option("--inputs", "inputs_file", metavar="FILE", help="One input on each line, or a CSV; - is standard input.")
@click.option("--named", is_flag=True, help="Print outputs as named values.")
@click.option("--positions", is_flag=True, help="Programs: print a bit for each position.")
@common.engine_option
@common.device_option
@common.compile_options
def run_command(
    arguments: tuple[str, ...],
    inputs_file: str | None,
    named: bool,
    positions: bool,
    engine: str,
    device: str,
    expr: str | None,
    options: dict[str, Any],
) -> None:
    """Run a source's model, or a saved one: one line of output for each input.

    A circuit takes a bit string, or named values such as a=13,b=0x2f. A program takes a word; ε is the empty one.
    """
    from pausecomp.compiler import model_of
    from pausecomp.sources import is_model
    from pausecomp.sources.inputs import read_inputs
    from pausecomp.sources.ports import bit_strings

    source, given = common.source_and_rest(arguments, expr, options)
    may_take_none = options.get("cycles") or options.get("layout") == "recurrent" or is_model(source)
    if not given and inputs_file is None and not may_take_none:
        raise click.UsageError(_NO_INPUT)
    if named and positions:
        raise click.UsageError("give either --named or --positions")
    model: Any = model_of(source, chosen := Options.of(options), device)
    if not given and inputs_file is None:
        if getattr(model, "input_names", True):
            raise click.UsageError(_NO_INPUT)
        given = [""]  # a design without inputs needs only the number of cycles
    extra: dict[str, Any] = {}
    if model.kind == "program":
        extra = {"positions": positions, "allow_inexact": chosen.allow_inexact}
    elif positions:
        raise click.UsageError(f"--positions is for programs, but {model.name} is a circuit")
    read = read_inputs(model, given, inputs_file)
    for ports, outputs in _outputs(model, read, engine, named, extra):
        if positions:
            common.print_lines(" ".join(bit_strings(bits.T)) for bits in outputs)
        else:
            common.print_lines(ports.named_rows(outputs) if named else bit_strings(outputs))


def _outputs(model: Any, read: Any, engine: str, named: bool, extra: dict[str, Any]) -> Iterable[tuple[Any, Any]]:
    """Blocks of outputs with their ports, with a row for each input or each row of a spreadsheet."""
    from pausecomp.models.clocked import Clocked
    from pausecomp.sources.ports import Ports
    from pausecomp.sources.sequences import read_sequences

    if isinstance(model, Clocked):
        runs = read_sequences(Ports.into(model), read.inputs, model.cycles, read.where)
        ports, blocks = Ports.out_of(model), runs.as_given(model.run(runs.bits, engine))
        return ((ports.over(cycles) if named and cycles else ports, rows) for cycles, rows in blocks)
    outputs = model.run(read.inputs, engine, **extra)
    if runs := read.runs:  # an unrolled design gives its outputs cycle after cycle
        return [(runs.ports[1], outputs.reshape(*runs.lines.shape, len(runs.ports[1].names))[runs.lines > 0])]
    return [(Ports.out_of(model), outputs)]


@click.command("generate")
@click.argument("source", required=False)
@click.option("--prompt", metavar="WORD", default="", help="What every word begins with.")
@click.option(
    "-n", "--count", type=click.IntRange(0), metavar="N", default=1, show_default=True, help="Words to write."
)
@click.option("--max-symbols", type=click.IntRange(0), metavar="L", help="Stop after L new symbols; 1,000 by default.")
@common.seed_option
@common.device_option
@common.compile_options
def generate_command(source: str | None, expr: str | None, options: dict[str, Any], **settings: Any) -> None:
    """Sample words from a language model's own logits, one on each line.

    A word that did not end with EOS is reported on standard error.
    """
    from pausecomp.tools.generation import generate

    samples = generate(common.one_source(source, expr, options), **settings, **options)
    common.print_lines(sample.word for sample in samples)
    for ending, cause in _UNFINISHED.items():
        if lines := [str(line) for line, sample in enumerate(samples, 1) if sample.ending == ending]:
            shown = ", ".join(lines[:10]) + (f" and {len(lines) - 10:,} more" if len(lines) > 10 else "")
            click.echo(f"note: line{'s' * (len(lines) > 1)} {shown}: {cause}", err=True)
