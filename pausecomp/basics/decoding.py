"""Turn a file's bytes into text, however its editor saved it."""

import codecs

from pausecomp.basics.errors import InputError

# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Without a mark, the zero bytes of the first characters give a wide encoding away.
_ZEROS = {"x000": "utf-32-le", "000x": "utf-32-be", "x0x0": "utf-16-le", "0x0x": "utf-16-be"}
_ZEROS |= {"x0": "utf-16-le", "0x": "utf-16-be", "x0xx": "utf-16-le", "0xxx": "utf-16-be"}
_DOS_END_OF_FILE = "\x1a"


def decode(data: bytes, filename: str) -> str:
    """The text of a UTF-8, UTF-16, UTF-32 or Windows-1252 file, with no byte order mark and with `\\n` ending lines."""
    encoding = _wide_encoding(data)
    try:
        text = data.decode(encoding) if encoding else _narrow(data.removeprefix(codecs.BOM_UTF8))
    except UnicodeDecodeError:
        raise InputError(f"{filename}: the file is damaged or truncated {encoding} text; save it as UTF-8") from None
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip(_DOS_END_OF_FILE)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{filename}:{line}: a zero byte, so this is not a text file; save it as UTF-8 text")
    return text


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    return _ZEROS.get("".join("x" if byte else "0" for byte in data[:4]))


def _narrow(data: bytes) -> str:
    for encoding in ("utf-8", "cp1252"):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    return data.decode("latin-1")
