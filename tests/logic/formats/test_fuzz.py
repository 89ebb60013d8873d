"""Damaged examples must give a program that prints and converts faithfully, or one message with a place."""

import random
import re

import numpy as np
import pytest

from logic import evaluate, format_program, looks_like_program, parse
from pausecomp.basics.errors import InputError
from tests.support.paths import DATA

TOKEN = re.compile(r'"[^"\n]*"|\w+|:=|\s+|.')
EXTRA = [
    *"\"'“\\()[]{}#?:;,.-*=<!¬∃∀⊤ε²٣\0\n\t\x0c\ud800",
    *("0", "1", "i", "j", "(i)", "(j)", "Q_", "Q_{", "Q_EOS", "EOS", "BOS", "next", "if", "else", "true", "//"),
    *("/*", "*/", "#<(", "#<(2,3)", "% 2 = 1", " Out = ", " A_ = "),
    *("min(", "max(", "prev(", "mod(", "mod(1,0)", "exists=x"),
    *("#[j <= i] ", "#[pred]", "#import ", "\nalphabet: ", "9" * 30, "9" * 5000, " and ", " ? 1 : "),
]


def damaged(rng, texts):
    tokens = TOKEN.findall(re.sub("//.*", "", rng.choice(texts)))
    for _ in range(rng.choice([1, 1, 2, 4])):
        place, width = rng.randrange(len(tokens) + 1), rng.choice([0, 1, 1, 2, 6])
        donor = TOKEN.findall(rng.choice(texts))
        piece = donor[(start := rng.randrange(len(donor))) : start + rng.randint(1, 6)]
        tokens[place : place + width] = rng.choice([[], [rng.choice(EXTRA)], piece])
    return "".join(tokens)


def survives(text, filename):
    """Whether the text is a program."""
    looks_like_program(text)
    try:
        program = parse(text, filename)
    except InputError as error:
        assert re.fullmatch(rf"{filename}:\d+: .+\n.*\n +\^", str(error)), text
        str(error).encode()
        return False
    assert parse(format_program(program), "p.crasp").accept is program.accept, text
    words = list(np.random.default_rng(0).integers(len(program.alphabet), size=(20, 4)))
    for form in ("formula", "steps"):
        converted = parse(format_program(program, form), "p.crasp")
        assert (evaluate(converted, words) == evaluate(program, words)).all(), text
    return True


@pytest.mark.filterwarnings("ignore::pausecomp.basics.errors.Notice")
@pytest.mark.parametrize("pattern", ["*.crasp", "*.cr", "*.foc", "no_crowd.crasp"])
def test_damaged_files(pattern):
    extension = pattern.partition(".")[2]
    rng = random.Random(pattern)
    texts = [path.read_text(encoding="utf-8") for path in sorted(DATA.glob(pattern))]
    outcomes = {survives(damaged(rng, texts), rng.choice([f"p.{extension}", "p"])) for _ in range(300)}
    assert outcomes == {False, True}
