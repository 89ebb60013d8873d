"""The command line. A command parses, calls the API and prints; it imports what it needs only once it runs."""

import codecs
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, TextIO

import click

from pausecomp.basics.collector import collect_seldom
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.text import printable

BAD_INPUT, BUG, INTERRUPTED, PIPE_CLOSED = 2, 70, 130, 141

# Each command is the function `<name>_command` in one of this package's modules.
COMMANDS = {
    "compile": "build",
    "run": "run",
    "check": "check",
    "prove": "prove",
    "info": "describe",
    "tokens": "describe",
    "families": "describe",
    "convert": "build",
    "decompile": "build",
    "generate": "run",
    "export": "export",
    "prompt": "export",
    "explain": "explain",
    "sweep": "sweep",
    "frontier": "sweep",
    "dataset": "dataset",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command = getattr(import_module(f"{__name__}.{COMMANDS[cmd_name]}"), f"{cmd_name}_command")
        command.short_help = command.help.partition("\n")[0]  # click would cut it off
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        """click keeps only the last value of a repeated option, so that `--vectors A --vectors B` would skip A."""
        name, command, rest = super().resolve_command(ctx, args)
        assert command is not None
        trial = click.Context(command, parent=ctx, info_name=name, resilient_parsing=True)
        _, _, given = command.make_parser(trial).parse_args(list(rest))
        for option in given:
            if isinstance(option, click.Option) and not (option.multiple or option.is_flag) and given.count(option) > 1:
                raise click.UsageError(f"{option.opts[-1]} is given more than once; keep one", trial)
        return name, command, rest


@click.group("pausecomp", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pausecomp")
def group() -> None:
    """Compile Boolean circuits and K_t[#] / C-RASP programs into transformers, run them exactly, and prove them right.

    A SOURCE is a circuit file, a program file, a family such as parity:64, --expr TEXT or --regex TEXT.

    Exit status: 0 fine, 1 a difference was found, 2 bad input or usage, 3 undecided.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and turn whatever stops it into one message and an exit status."""
    if arguments is None:
        collect_seldom()
    _replace_closed_streams()
    _keep_text_whole()
    with warnings.catch_warnings():
        warnings.showwarning = _show_notice
        warnings.filterwarnings("default", category=UserWarning)
        try:
            status = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
            sys.stdout.flush()
            return status
        except (KeyboardInterrupt, click.Abort):
            return _stop("interrupted", INTERRUPTED)
        except BrokenPipeError:
            _discard(sys.stdout)
            return PIPE_CLOSED
        except Exception as error:
            return _explain(error)


def _replace_closed_streams() -> None:
    """Python gives None for a standard stream that the caller has closed."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 (it lasts as long as the process)


def _keep_text_whole() -> None:
    """A file or a pipe gets UTF-8, as `-o` writes it. A terminal keeps its encoding, and is told what that lacks."""
    codecs.register_error("pausecomp-escape", _escape_with_notice)
    if isinstance(sys.stdout, io.TextIOWrapper):
        keeps = sys.stdout.isatty() or codecs.lookup(sys.stdout.encoding).name.startswith("utf")
        sys.stdout.reconfigure(encoding=sys.stdout.encoding if keeps else "utf-8", errors="pausecomp-escape")
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(errors="backslashreplace")


def _escape_with_notice(error: UnicodeError) -> tuple[str | bytes, int]:
    warnings.warn("characters that this terminal's encoding lacks are shown as escapes", Notice, stacklevel=1)
    return codecs.backslashreplace_errors(error)


def _dispatch(arguments: list[str]) -> int:
    try:
        with group.make_context("pausecomp", arguments or ["--help"]) as context:
            return group.invoke(context) or 0
    except click.exceptions.Exit as done:
        return done.exit_code


def _explain(error: Exception) -> int:
    if isinstance(error, click.UsageError):
        command = error.ctx.command_path if error.ctx else "pausecomp"
        return _stop(f"{command}: {error.format_message().rstrip('.')}; see {command} --help", BAD_INPUT)
    if isinstance(error, InputError):
        return _stop(str(error), BAD_INPUT)
    if isinstance(error, MemoryError) or "allocate memory" in str(error) or "out of memory" in str(error):
        return _stop("out of memory; use a smaller source or fewer inputs, or free some memory", BAD_INPUT)
    if isinstance(error, OSError):
        _discard(sys.stdout)
        return _stop(f"{error.filename or 'pausecomp'}: {error.strerror or error}", BAD_INPUT)
    if isinstance(error, ImportError):
        return _stop(f"pausecomp: {error}", BAD_INPUT)
    return _stop(f"pausecomp: a bug was hit ({type(error).__name__}: {error}); please report the command", BUG)


def _stop(message: str, status: int) -> int:
    _tell(message)
    return status


def _show_notice(message: Warning | str, *_: Any, **__: Any) -> None:
    _tell(f"note: {message}")


def _tell(message: str) -> None:
    """A standard error that cannot be written changes neither the work nor the exit status."""
    try:
        click.echo("\n".join(map(printable, message.split("\n"))), err=True)
    except OSError:
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    """Python flushes the standard streams once more as it exits, which would fail again, and loudly."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
