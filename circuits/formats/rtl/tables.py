"""$readmemh and $readmemb."""

import os
import re
from collections.abc import Iterator

from circuits.formats.rtl.design import Node, indices_of, width_of
from circuits.formats.rtl.expressions import Evaluator
from circuits.formats.rtl.graph import Bits
from circuits.formats.source import SourceFile, quote
from pausecomp.basics import files
from pausecomp.basics.decoding import decode

_TOKEN = re.compile(r"\n|//[^\n]*|/\*.*?\*/|((?:(?!//)\S)(?:(?!//|/\*)\S)*)", re.DOTALL)
_AS_IN_C = re.compile(r"0x[0-9a-f]")  # Verilog would take the x for a digit
_ADDRESS = re.compile(r"@[0-9a-f][0-9a-f_]*")


def load(evaluator: Evaluator, call: Node) -> Iterator[tuple[int, Bits]]:
    """The words of the file, each after the place of its lowest bit in the memory."""
    design, (name, target, *ends) = evaluator.design, call.arguments
    number = evaluator.number(name)
    filename = os.fsdecode(number.to_bytes(number.bit_length() // 8 + 1, signed=True).replace(b"\0", b""))
    table, memory = SourceFile(design.elaborated.find(filename, call)), target.left.type
    indices, (starts, width) = indices_of(memory.fixedRange), _layout(memory.arrayElementType)
    first, last = [*map(evaluator.number, ends), *[min(indices), max(indices)][len(ends) :]]
    addresses = range(first, last + 1) if first <= last else range(first, last - 1, -1)
    if first not in indices or last not in indices:
        raise design.error(call, f"the memory has no addresses from {first} to {last}; load within its range")
    digits, size = ("0123456789abcdef", 4) if call.subroutineName == "$readmemh" else ("01", 1)
    spelled = {digit: f"{value:0{size}b}" for value, digit in enumerate(digits)} | {
        "_": "",
        "x": "x" * size,
        "z": "x" * size,
    }
    line, position, row = 1, 0, width_of(memory.arrayElementType)
    for match in _TOKEN.finditer(decode(files.read_bytes(table.filename), table.filename)):
        line += match[0].count("\n")
        token = (match[1] or "").lower()
        if _ADDRESS.fullmatch(token):
            if (address := int(token[1:].replace("_", ""), 16)) not in addresses:
                raise table.error(line, f"the address {quote(match[1])} is outside the memory; correct one of them")
            position = addresses.index(address) * len(starts)
        elif token:
            bits = "".join(spelled.get(digit, "?") for digit in token)
            if "?" in bits or "1" in bits[:-width] or not bits or _AS_IN_C.match(token):
                fault = f"{quote(match[1])} is no word of {width} bits in {'hexadecimal' if size > 1 else 'binary'}"
                raise table.error(line, f"{fault}; give {call.subroutineName} only digits, @addresses and comments")
            step, column = divmod(position, len(starts))
            if step < len(addresses):
                word = [design.digit(digit, call) for digit in reversed(bits[-width:].rjust(width, "0"))]
                yield indices.index(addresses[step]) * row + starts[column], word
            elif position == len(addresses) * len(starts):
                table.note(line, "this word is beyond the last address, and is left out like those that follow it")
            position += 1


def _layout(element: Node) -> tuple[list[int], int]:
    """Where an element's words start, in the order of the file, and their width. It is one word, or an array."""
    if not element.isUnpackedArray:
        return [0], width_of(element)
    indices, (starts, width) = indices_of(element.fixedRange), _layout(element.arrayElementType)
    size = width * len(starts)
    return [indices.index(index) * size + start for index in sorted(indices) for start in starts], width
