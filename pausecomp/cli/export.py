"""The commands `export` and `prompt`."""

from typing import Any

import click

from pausecomp.basics.text import counted, printable
from pausecomp.cli import common


@click.command("export")
@click.argument("sources", metavar="SOURCE...", nargs=-1)
@click.option("-o", "--output", metavar="DIR", required=True, help="The folder to write, or FILE.gguf for llama.cpp.")
@click.option(
    "--architecture", type=common.choice(["gpt2", "llama"]), help="Circuits: the stock class; gpt2 by default."
)
@click.option("--rotate", type=click.IntRange(0), metavar="SEED", help="Llama: hide the channels in a random basis.")
@common.compile_options
def export_command(
    sources: tuple[str, ...], output: str, expr: str | None, options: dict[str, Any], **target: Any
) -> None:
    """Write a stock Hugging Face checkpoint or a GGUF file, from a source or a saved float model.

    Circuits become GPT-2 or Llama. Programs become OpenAI-GPT, with room for words of --max-length symbols (1,024 by
    default). A GGUF file is a Llama in the layout chain.
    """
    from pausecomp.tools.exporter import export
    from pausecomp.tools.exporter.card import about_types

    given = common.all_sources(sources, expr, options)
    done = export(given if len(given) > 1 else given[0], output, **target, **options)
    click.echo(
        f"{printable(output)}: {done.architecture} with {counted(done.layers, 'layer')} of width {done.width:,} "
        f"in {done.precision}, {done.parameters:,} parameters"
    )
    reach = f"sequences of {done.positions:,} tokens"
    if done.architecture.startswith("Mistral"):
        reach = f"{done.positions:,} tokens a cycle"
    elif done.safe_length is not None:
        safe = f"safe length {done.safe_length:,}" if done.safe_length >= 0 else "no safe length"
        reach = f"words of up to {counted(done.positions - 1, 'symbol')} ({safe})"
    checked = counted(done.checked, "input")
    if (share := done.table_entries) is not None:
        checked += f" and {'all' if share == 1 else f'{int(100 * share)}% of'} the entries of its tables"
    click.echo(f"it takes {reach}, and was checked in stock transformers on {checked}")
    noise = f"weight noise of {done.weight_noise:.0e}" if done.weight_noise else "no weight noise"
    click.echo(about_types(done.right_in) + f"; it survives {noise}" * (done.weight_noise is not None))


@click.command("prompt")
@click.argument("exported", metavar="EXPORT")
@click.argument("given", metavar="[INPUT...]", nargs=-1)
@click.option("--inputs", "inputs_file", metavar="FILE", help="One input on each line, or a CSV; - is standard input.")
@click.option("--cycles", type=click.IntRange(1), metavar="N", help="How long a clocked design without inputs runs.")
def prompt_command(exported: str, given: tuple[str, ...], inputs_file: str | None, cycles: int | None) -> None:
    """Print the text that an exported circuit takes: one line for each input, or for each clock cycle.

    EXPORT is a folder or a GGUF file. An input is a bit string, or named values such as a=13,b=0x2f.
    """
    from pausecomp.models.prompts import of_export
    from pausecomp.sources.inputs import read_inputs

    prompts = of_export(exported)
    if cycles and prompts.protocol.carried is None:
        raise click.UsageError("--cycles is for an export in the layout recurrent; leave it out")
    prompts.cycles = cycles or prompts.cycles
    if not given and inputs_file is None:
        if prompts.input_names:
            raise click.UsageError("give at least one INPUT, or --inputs FILE")
        given = ("",)
    common.print_lines(prompts.prompt(read_inputs(prompts, given, inputs_file).inputs))
