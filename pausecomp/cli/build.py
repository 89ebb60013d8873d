"""Commands that turn one file into another: `compile`, `convert` and `decompile`."""

from typing import Any

import click

from pausecomp.basics.files import check_output
from pausecomp.basics.text import counted
from pausecomp.cli import common


@click.command("compile")
@click.argument("sources", metavar="SOURCE...", nargs=-1)
@click.option("-o", "--output", metavar="MODEL", required=True, help="The .safetensors file to write.")
@common.compile_options
def compile_command(sources: tuple[str, ...], output: str, expr: str | None, options: dict[str, Any]) -> None:
    """Compile a circuit, or programs side by side, to a model file."""
    from pausecomp.compiler import compile
    from pausecomp.sources import named_like_source

    check_output(output, [sources, options.get("library")])
    if named_like_source(output):
        raise click.UsageError(f"{output} is the name of a source; end a model's in .safetensors, or use convert")
    model = compile(common.all_sources(sources, expr, options), **options)
    model.save(output)
    facts = model.info()
    layers = counted(facts["layers"], "layer")
    size = f"{layers} of width {facts['width']:,} in {facts['precision']} ({facts['bits']} bits)"
    if model.kind == "circuit":
        added = "generated" if facts["generated_tokens"] else "pauses"
        count = facts["generated_tokens"] or facts["pause_tokens"]
        unit = "tokens a cycle" if "tokens_a_cycle" in facts else "tokens"
        click.echo(f"{output}: {size}, {facts['tokens']:,} {unit} of which {count:,} are {added}")
    elif facts["max_length"] is None:
        click.echo(f"{output}: {size}, exact at every length")
    else:
        reach = f"up to length {facts['max_length']:,}" if facts["max_length"] >= 0 else "at no length"
        click.echo(f"{output}: {size}, exact {reach}")


@click.command("convert")
@click.argument("source", required=False)
@click.option("-o", "--output", metavar="FILE", help="A .bench, .blif, .aag, .aig, .v, .dot or .crasp file.")
@click.option("--to", type=common.choice(["formula", "steps"]), help="Programs: pure K_t[#], or one operation a line.")
@click.option("--length", type=click.IntRange(0), metavar="N", help="Programs: unroll to a circuit on N symbols.")
@common.expr_option
@common.reading_options
@common.minimize_option
@common.limit_option
def convert_command(
    source: str | None, output: str | None, to: str | None, length: int | None, expr: str | None, **options: Any
) -> None:
    """Write a circuit or a program in another form.

    Without -o, a circuit is printed as .bench and a program as .crasp.
    """
    from pausecomp.sources.conversion import convert

    text = convert(common.one_source(source, expr, options), output, to=to, length=length, **options)
    if output is None:
        click.echo(text, nl=False)


@click.command("decompile")
@click.argument("source", metavar="MODEL", required=False)
@click.option("-o", "--output", metavar="FILE", required=True, help="Any file that convert writes.")
@common.compile_options
def decompile_command(source: str | None, output: str, expr: str | None, options: dict[str, Any]) -> None:
    """Extract a circuit or a program from a fixed-point model's weights."""
    from pausecomp.decompiler import decompile
    from pausecomp.sources.conversion import check_extension, convert

    check_output(output, [source, options.get("library")])
    model = common.one_model(source, expr, options)
    check_extension(output, model.kind)
    convert(decompile(model), output)
