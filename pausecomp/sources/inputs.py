"""Inputs files and vectors files: one input, or one `INPUT OUTPUT` pair, on each line."""

import re
from dataclasses import dataclass
from typing import Any, Self

from logic import read_word
from pausecomp.basics import files
from pausecomp.basics.errors import InputError
from pausecomp.sources.ports import Bits, Ports

_COMMENT = re.compile(r"(?<!\S)#.*")  # inside a name, # is a letter


@dataclass(frozen=True)
class Lines:
    """Texts, each with the file and line that a message about it should name."""

    texts: list[str]
    places: list[tuple[str | None, int]]

    @classmethod
    def given(cls, texts: Any) -> Self:
        return cls(list(texts), [(None, number) for number in range(1, len(texts) + 1)])

    @classmethod
    def of_file(cls, path: files.PathLike | None, model: Any) -> Self:
        """Blank lines are skipped, and so is a comment from `#` on, unless that can begin a symbol."""
        if path is None:
            return cls([], [])
        content = files.read_text(path)
        if "#" in content and not any(symbol.startswith("#") for symbol in getattr(model, "alphabet", ())):
            content = _COMMENT.sub("", content)
        kept = {number: text for number, text in enumerate(map(str.strip, content.split("\n")), 1) if text}
        name = "standard input" if path == "-" else str(path)
        return cls(list(kept.values()), [(name, number) for number in kept])

    def __add__(self, other: Self) -> Self:
        return type(self)(self.texts + other.texts, self.places + other.places)

    def where(self, row: int) -> str:
        name, number = self.places[row]
        return f"{name}:{number}" if name else f"input number {number}"


def read_inputs(model: Any, lines: Lines) -> Any:
    """The inputs as `model.run` takes them. A bad one is reported with its line."""
    if model.kind == "circuit":
        return Ports(model.input_names).read(lines.texts, lines.where)
    words = []
    for row, text in enumerate(lines.texts):
        try:
            words.append(read_word(text, model.alphabet))
        except InputError as error:
            raise InputError(f"{lines.where(row)}: {error}") from None
    return words


def read_vectors(path: files.PathLike, model: Any) -> tuple[Any, Bits, Lines]:
    """The inputs, the expected outputs, and the inputs as they were written. A line's last field is the output."""
    lines = Lines.of_file(path, model)
    if not lines.texts:
        raise InputError(f"{path}: there are no vectors; write one INPUT OUTPUT pair on each line")
    pairs = [text.rsplit(None, 1) for text in lines.texts]
    for row, pair in enumerate(pairs):
        if len(pair) < 2 and (model.kind != "circuit" or model.input_names):
            raise InputError(f"{lines.where(row)}: expected INPUT OUTPUT, with a blank between them")
    inputs = Lines(["".join(pair[:-1]) for pair in pairs], lines.places)
    expected = Ports(model.output_names).read([pair[-1] for pair in pairs], lambda row: f"{lines.where(row)}: output")
    return read_inputs(model, inputs), expected, inputs
