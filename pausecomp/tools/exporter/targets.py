"""Which architecture and kind of file an export gets, and which of them a model cannot have."""

from dataclasses import replace

from pausecomp.basics import files
from pausecomp.basics.errors import InputError, Unsupported
from pausecomp.basics.extras import require
from pausecomp.basics.layouts import TRAITS
from pausecomp.basics.options import choose, whole_number
from pausecomp.models.prompts import is_gguf
from pausecomp.tools.exporter import folder
from pausecomp.tools.exporter.checkpoint import Target
from pausecomp.tools.exporter.circuit import ARCHITECTURES

GGUF_LAYOUT = "chain"


def asked_for(output: files.PathLike, architecture: str | None, rotate: int | None) -> Target:
    if architecture is not None:
        choose("--architecture", architecture, list(ARCHITECTURES))
    if rotate is not None:
        rotate = whole_number("--rotate", rotate, most=2**63 - 1)
    folder.check_target(output)
    if not is_gguf(output):
        return Target(architecture, rotate)
    if architecture not in (None, "llama"):
        raise InputError(f"a GGUF file holds a Llama; leave out --architecture {architecture}, or name a folder")
    require("gguf", "hf", "writing a GGUF file")
    return Target("llama", rotate, gguf=True)


def for_layout(target: Target, layout: str | None) -> Target:
    """A program has no layout."""
    if layout is None:
        if target.architecture or target.rotate is not None:
            raise Unsupported(
                "a program's model needs a LayerNorm after each step, which only OpenAI-GPT has; "
                "export it to a folder, without --architecture and --rotate"
            )
        return target
    if target.gguf and layout != GGUF_LAYOUT:
        raise Unsupported(
            f"llama.cpp only continues a text, so a GGUF file needs --layout {GGUF_LAYOUT}, not {layout}; "
            "use that, with --cycles for a clocked design, or name a folder and add --architecture llama"
        )
    if TRAITS[layout].is_recurrent:
        if target.architecture == "gpt2":
            raise Unsupported(f"GPT-2 has no window, which the layout {layout} needs; leave out --architecture")
        target = replace(target, architecture="llama")
    if target.rotate is not None and target.architecture != "llama":
        raise InputError("GPT-2's LayerNorm would see a rotation; with --rotate, use --architecture llama")
    return target
