"""Turn a file's bytes into text, however its editor saved it."""

import math

from charset_normalizer import from_bytes

from pausecomp.basics.errors import InputError

# latin_1 is Windows-1252 with its five gaps filled, so there is always a reading.
_ENCODINGS = "ascii utf_8 utf_16 utf_16_le utf_16_be utf_32 utf_32_le utf_32_be cp1252 latin_1".split()  # noqa: SIM905
_DOS_END_OF_FILE = "\x1a"


def decode(data: bytes, filename: str) -> str:
    """The text of a UTF-8, UTF-16, UTF-32 or Windows-1252 file, with no byte order mark and with `\\n` ending lines."""
    # The library scores prose: it would turn a netlist down as a mess, and `best()` prefers "aâ‰¤b" to "a≤b".
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    text = min(map(str, readings), key=_odd_characters)
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip(_DOS_END_OF_FILE)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{filename}:{line}: a zero byte, so this is damaged or not a text file; save it as UTF-8 text"
        )
    return text


def _odd_characters(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore")) + text.count("\0")
