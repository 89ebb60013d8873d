import pytest

from pausecomp.basics.decoding import decode
from tests.support.paths import DATA

SHORT = ["0", "01\n", "a≤b", "#[Q_a] ≤ #[Q_b] ∧ ¬Q_c\n", "∀x.∃y", "größe=1\n", "# © Müller’s €\n.i 1\n", "!@#$%^&*(){}"]
EXAMPLES = [path.read_text(encoding="utf-8") for path in sorted(DATA.iterdir()) if path.suffix != ".aig"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
def test_text_of_any_length_comes_back(encoding):
    for text in [*SHORT, *EXAMPLES, "x\n" * 3000 + "é"]:
        assert decode(text.encode(encoding), "f") == text


def test_windows_1252_and_its_gaps():
    for text in ["größe=1\n", "# © Müller’s €\n.i 1\n", "x\n" * 3000 + "’", "# coding: utf-8 é"]:
        assert decode(text.encode("cp1252"), "f") == text
    assert decode(b"// \x81\x40\nmodule", "f").endswith("\nmodule")
