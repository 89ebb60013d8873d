import itertools
import random
import string

import pytest

from logic import Kind, ProgramBuilder, evaluate, evaluate_lines, looks_like_program, parse
from pausecomp.basics.errors import InputError, Notice
from pausecomp.basics.limits import size_limits
from tests.support.paths import DATA, shared, vectors
from tests.support.programs import words_up_to

b = ProgramBuilder()
A, B = b.symbol("a"), b.symbol("b")
NA, NB = b.count(A), b.count(B)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"a" or "b" and not "a"', A | (B & ~A)),
        ('!"a" && "b" || ⊤', (~A & B) | True),
        ("¬Q_a ∧ Q_{b}(i) ∨ ⊥", (~A & B) | False),
        ("NOT 'a' And\n“b”", ~A & B),
        ('not #["a"] == #["b"]', ~(NA == NB)),
        ('#["a"] − #["b"] ≥ -2', NA - NB >= -2),
        ('2 * #["a"] = #["b"] * 3', 2 * NA == 3 * NB),
        ('2#["a"] > 1', 2 * NA > 1),
        (
            '("a" ? 1 : "b" ? 2 : 3) > min(#["a"], max(#["b"], 1))',
            b.where(A, 1, b.where(B, 2, 3)) > b.min(NA, b.max(NB, 1)),
        ),
        ('mod(3, -1) and prev("a") and prev("b", 4)', b.all(b.mod(3, 2), b.prev(A), b.prev(B, 4))),
        ("Q_EOS or Q_a", False | A),
        ("C(i) := #[j ≤ i] Q_a(j) ∧ Q_b(j)\nC(i) > 0", b.count(A & B) > 0),
        ("#[j <= i] Q_a(j) > #[j <= i] Q_b(j)", NA > NB),
        ('x := #["a"]; y := #["b"]; #[x <= y] > 0', b.count(NA <= NB) > 0),
        ('x := #["a"]\n    - #["b"] // goes on\nx > 0', NA - NB > 0),
        ('x := #["a"]\n-x < 0', -NA < 0),
        ('p := "a"\nq := "b"\nn := #[q]\nnext "a" := p', B),
    ],
)
def test_expressions(text, expected):
    assert parse(text).accept is expected.node


def test_comparisons_chain_as_in_python():
    words = words_up_to("ab", 5)
    assert evaluate(parse('0 < #["a"] ≤ #["b"] ≠ 3'), words).tolist() == [
        0 < word.count("a") <= word.count("b") != 3 for word in words
    ]


@pytest.mark.parametrize(
    ("text", "line", "column", "message"),
    [
        ('x := "a"\ny := x + 1', 2, 5, "needs a count"),
        ('x := #["a"]\nnot x', 2, 4, "needs a Boolean"),
        ('lefts := #["a"]\nleft > 0', 2, 0, "did you mean `lefts`"),
        ("x := x", 1, 5, "unknown name `x`"),
        ('x := "a"\nx := "b"', 2, 0, "defined twice"),
        ('x := ("a"\ny := "b"', 1, 9, "ends too soon; expected an operator or `)`"),
        ('x := "a" and\ny := "b"', 1, 12, "expected a formula"),
        ('"a"\n"b"', 1, 0, "only the last line"),
        ('x = "a"', 1, 2, "defined with `:=`"),
        ('alphabet: a\n\n"a" or "b"', 3, 7, "unknown symbol 'b'; the alphabet is: a"),
        ('alphabet: a, b\n"a"', 1, 10, "not commas"),
        ('alphabet: a a\n"a"', 1, 0, "2 times"),
        ('#["a"] * #["b"] > 0', 1, 0, "cannot be multiplied"),
        ('#["a"] > 1,000', 1, 10, "the end of the line"),
        ('#["a"] / 2 > 1', 1, 7, "no division"),
        ('# a comment\n"a"', 1, 0, "a comment starts with //"),
        ("#[j < i] Q_a(j) > 1", 1, 4, "runs over all j ≤ i"),
        ("Q_a(j)", 1, 0, "outside a count"),
        ('"a" or mod(0, 0)', 1, 7, "period"),
        ('prev("a", 0)', 1, 10, "distance"),
        ('"a" or "b', 1, 7, "not closed"),
        ('next "a" := #["a"]', 1, 12, "needs a Boolean"),
        ('"a"\nnext "a" := true\nnext "a" := false', 3, 5, "two `next` rules"),
        ("// nothing", 1, 10, "no formula"),
        ("#[true] > 1", 1, 11, "the alphabet is empty"),
    ],
)
def test_mistakes_show_the_line_and_a_caret(text, line, column, message):
    with pytest.raises(InputError) as caught:
        parse(text, "p.crasp")
    first, shown, caret = str(caught.value).split("\n")
    assert first.startswith(f"p.crasp:{line}: ")
    assert message in first
    assert shown == "    " + text.split("\n")[line - 1]
    assert caret == " " * (4 + column) + "^"


@pytest.mark.parametrize(
    ("text", "alphabet"),
    [
        ('alphabet: b a; #["a"] > 0', "b a"),
        ('alphabet: b a;x := #["a"] > 0', "b a"),
        ('alphabet: b a ;\n#["a"] > 0', "b a"),
        ('x := #["a"]; alphabet: b a; x > 0', "b a"),
        ('alphabet: ";" "a"; #["a"] > 0', "; a"),
        ('alphabet: b a // one; two\n#["a"] > 0', "b a"),
        ("alphabet: b a; exists x. (exists^{=x} p. Q_a(p)) and x > 0", "b a"),
    ],
)
def test_a_semicolon_ends_the_alphabet(text, alphabet):
    program = parse(text)
    assert program.alphabet == tuple(alphabet.split())
    assert evaluate(program, ["a", alphabet[0]]).tolist() == [True, False]


def test_alphabets():
    assert parse('"b" or "a"').alphabet == ("a", "b")
    assert parse('"b"', alphabet="c b a").alphabet == ("c", "b", "a")
    assert parse('alphabet: if "//" "\\"" ( // four\n"if"').alphabet == ("if", "//", '"', "(")
    with pytest.warns(Notice, match="--alphabet is not used"):
        assert parse('alphabet: a b\n"a"', alphabet="a c").alphabet == ("a", "b")


@pytest.mark.parametrize("seed", range(20))
def test_a_count_over_two_positions_counts_pairs(seed):
    rng = random.Random(seed)
    atoms = {f"Q_{symbol}": lambda w, i, symbol=symbol: w[i - 1] == symbol for symbol in "ab"}
    atoms |= {"even": lambda w, i: i % 2 == 0, "lead": lambda w, i: "b" in w[:i]}
    parts = [rng.choice(["", "not "]) + f"{rng.choice(list(atoms))}({position})" for position in rng.sample("iijjj", 5)]
    while len(parts) > 1:
        parts.append(f"{rng.choice(['', 'not '])}({parts.pop(0)} {rng.choice(['and', 'or'])} {parts.pop(0)})")
    program = parse(f'alphabet: a b\neven := mod(2, 0)\nlead := #["b"] > 0\nC(i) := #[j ≤ i] {parts[0]}\nC > 0')
    for word in itertools.product("ab", repeat=4):
        scope = {name: lambda i, atom=atom, word=word: atom(word, i) for name, atom in atoms.items()}
        pairs = [sum(eval(parts[0], {**scope, "i": i, "j": j}) for j in range(1, i + 1)) for i in range(5)]
        assert evaluate_lines(program, word)["C"].tolist() == pairs


def test_the_same_symbol_at_two_positions_has_a_case_for_each_symbol():
    body = " or ".join(f"Q_{letter}(i) and Q_{letter}(j)" for letter in string.ascii_lowercase)
    program = parse(f"C(i) := #[j ≤ i] ({body})\nC > 1")
    assert sum(node.kind is Kind.COUNT for node in program.nodes) == 26
    assert evaluate_lines(program, "zebrazz")["C"].tolist() == [0, 1, 1, 1, 1, 1, 2, 3]


def test_the_cases_of_a_count_over_two_positions_are_limited():
    body = " or ".join(f"mod(40, {k})(i) and mod(41, {k})(j)" for k in range(30))
    with pytest.raises(InputError, match=r"limit of 5,000; raise it with --limit cases=N"), size_limits(cases=5000):
        parse(f"C(i) := #[j ≤ i] ({body})\nC > 0", alphabet="a")


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("(", ")"), ("not not ", ""), ("#[", "] > 0"), ('"a" and ', ""), ('("a" ? 1 : 0) > 0 or ', "")],
)
def test_deep_and_long_formulas(opening, closing):
    assert evaluate(parse(opening * 1500 + '"a"' + closing * 1500), ["", "a"]).tolist() == [False, True]


@pytest.mark.parametrize("name", ["dyck1_lm.crasp", "anbncn.crasp", "ab_star.cr", "twice_as_many.foc"])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n \n" + text.replace("\n", " \t\n\n"),
        lambda text: text.replace(" ", "\xa0").rstrip(),
        lambda text: text.replace("alphabet", "Alphabet").replace(" and ", " AND ").replace("next", "NEXT"),
    ],
)
def test_files_as_people_save_them(name, change):
    text = (DATA / name).read_text(encoding="utf-8")
    clean = parse(text, name)
    for filename in (name.upper(), "no extension"):
        saved = parse(change(text), filename)
        assert (saved.alphabet, saved.nodes) == (clean.alphabet, clean.nodes)


@pytest.mark.parametrize(
    "text", ['"a"', "#[Q_a] > 1", "x := y", "Q_a ∧ ¬Q_b", "mod(2, 0)", "exists x. x > 1", "alphabet: a\ntrue"]
)
def test_programs_look_like_programs(text):
    assert looks_like_program(text)


@pytest.mark.parametrize("text", ["a & ~b | c", "s ? a : 1'b0", "a and not b", "Q_a ^ Q_b", "Q_a & en", 'a // "b"', ""])
def test_circuit_expressions_do_not(text):
    assert not looks_like_program(text)


@pytest.mark.parametrize("path", shared("languages/*.crasp"))
def test_languages_match_their_vectors(path):
    words, verdicts = zip(*vectors(path), strict=True)
    accepted = evaluate(parse(path.read_text(encoding="utf-8"), str(path)), words)
    assert accepted.tolist() == [verdict == "1" for verdict in verdicts]
