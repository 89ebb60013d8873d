import pytest

from logic import evaluate, evaluate_lines, parse
from pausecomp.basics.errors import InputError, Notice
from tests.support.programs import words_up_to

pytestmark = pytest.mark.filterwarnings("error")
WORDS = words_up_to("ab", 6)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ('r = #"a" > #"b"', lambda w: w.count("a") > w.count("b")),
        ('x = "a"\nx = !x // again\nr = x || false', lambda w: w[-1:] != ("a",)),
        ('n = # "a"\nr = (2 * n) - 1 == max(n, 1) + min(n, 1)', lambda w: w.count("a") == 2),
        ('r = (1 if "a" else # true) != 1', lambda w: w[-1:] != ("a",) and len(w) != 1),
        ('#import pos_even\nr = #("a" && pos_even) >= 2', lambda w: w[::2].count("a") >= 2),
        ('#import pred\nr = (#[pred] "a") == 1', lambda w: w[-2:-1] == ("a",)),
        ("#import pred4\nr = (# [pred4] true) <= 0", lambda w: len(w) <= 4),
        (
            '#import arity0\n#import arity2\nr = (#[arity0] "a") + (#[arity2] "b") > 1',
            lambda w: w[-3::2] == ("b", "a") and len(w) > 2,
        ),
    ],
)
def test_programs(text, plain):
    assert evaluate(parse(text, "p.cr", "a b"), WORDS).tolist() == [plain(word) for word in WORDS]


@pytest.mark.parametrize(
    ("expression", "ours", "theirs", "value"),
    [
        ('!"a" && "b"', '(!"a") && "b"', '!("a" && "b")', False),
        ("5 - 2 + 1", "(5 - 2) + 1", "5 - (2 + 1)", 4),
        ("2*3 + 1", "(2*3) + 1", "2*(3 + 1)", 7),
        ('0 < #"a" && "b"', '(0 < (#"a")) && "b"', '0 < (#("a" && "b"))', False),
        # As usually grouped this one has no meaning, so it is read as that interpreter does.
        ('#"a" && "b"', '#("a" && "b")', '(#"a") && "b"', 0),
    ],
)
def test_a_warning_gives_both_groupings(expression, ours, theirs, value):
    with pytest.warns(Notice) as caught:
        program = parse(f"// first\nx = {expression}\nr = true", "p.cr", "a b")
    (message,) = (str(warning.message) for warning in caught)
    assert message.startswith(f"p.cr:2: read as `{ours}`")
    assert f"`{theirs}`" in message
    assert evaluate_lines(program, "a")["x"][-1] == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('r = #"a"', "the last statement is the result"),
        ('r := "a"', "a statement is `name = expression`"),
        ("r = pos_even", "add `#import pos_even`"),
        ('r = (#[pred] "a") > 0', "not an imported guard"),
        ("#import mine", "takes one of pos_even, pred"),
        ("#cstar", "unbounded alphabet"),
        ('r = "a" + 1 > 0', "needs a count"),
        ("r = true", "--alphabet"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(InputError, match=r"p\.cr:1: ") as caught:
        parse(text, "p.cr")
    assert message in str(caught.value)


def test_deep_expressions():
    assert evaluate(parse("r = " + "!(" * 2000 + '"a"' + ")" * 2000, "p.cr"), ["", "a"]).tolist() == [False, True]
