"""Turn a file's bytes into text, however its editor saved it."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE, BOM_UTF32_BE, BOM_UTF32_LE

from pausecomp.basics.errors import InputError

# Without a byte order mark, the first that fits is taken. Latin-1 is Windows-1252 with its five gaps filled.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
_EMPTY = (b"", BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE, BOM_UTF32_LE, BOM_UTF32_BE)
_DOS_END_OF_FILE = "\x1a"


def decode(data: bytes, filename: str) -> str:
    """The text of a UTF-8, UTF-16, UTF-32 or Windows-1252 file, with no byte order mark and with `\\n` ending lines."""
    if data in _EMPTY:  # the library would log that it could not decode these
        return ""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
    text = text.lstrip("\ufeff").rstrip(_DOS_END_OF_FILE)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{filename}:{line}: a zero byte, so this is damaged, no text, or UTF-16 without a byte order mark; "
            "save it as UTF-8 text"
        )
    return text
