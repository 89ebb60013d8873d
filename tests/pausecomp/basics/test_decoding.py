import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pausecomp.basics.decoding import decode
from pausecomp.basics.errors import InputError
from tests.support.paths import DATA

SHORT = ["0", "01\n", "a≤b", "#[Q_a] ≤ #[Q_b] ∧ ¬Q_c\n", "∀x.∃y", "größe=1\n", "# © Müller’s €\n.i 1\n", "!@#$%^&*(){}"]
EXAMPLES = [path.read_text(encoding="utf-8") for path in sorted(DATA.iterdir()) if path.suffix != ".aig"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_text_with_a_mark_comes_back(encoding):
    for text in [*SHORT, *EXAMPLES, "x\n" * 3000 + "é"]:
        assert decode(f"\ufeff{text}".encode(encoding), "f") == text


def test_windows_1252_and_its_gaps():
    for text in ["größe=1\n", "# © Müller’s €\n.i 1\n", "x\n" * 3000 + "’", "# coding: utf-8 é"]:
        assert decode(text.encode("cp1252"), "f") == text
    assert decode(b"// \x81\x40\nmodule", "f").endswith("\nmodule")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\x1a\ufeff")))
@example("éé")
@example("")
@example('<?xml encoding="koi8-r"?>é')
def test_what_is_utf_8_is_read_as_utf_8(text):
    assert decode(text.encode(), "f") == text


def test_utf_16_without_a_mark_is_refused():
    with pytest.raises(InputError, match="UTF-16 without a byte order mark"):
        decode("01\n".encode("utf-16-le"), "f")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_an_empty_file_is_read_without_a_word(encoding, caplog):
    assert (decode("".encode(encoding), "f"), caplog.text) == ("", "")
