import random
import warnings
from types import SimpleNamespace

import numpy as np
import pytest

from pausecomp.basics.errors import InputError
from pausecomp.sources import inputs
from pausecomp.sources.inputs import read_vectors
from pausecomp.sources.ports import bit_strings

pytestmark = pytest.mark.filterwarnings("error")


def read_inputs(*arguments):
    return inputs.read_inputs(*arguments).inputs


def circuit(given, outputs):
    return SimpleNamespace(kind="circuit", input_names=given.split(), output_names=outputs.split())


def program(alphabet):
    return SimpleNamespace(kind="program", alphabet=tuple(alphabet), output_names=["y"])


ADDER = circuit("a[0] a[1] b[0] b[1] cin", "s[0] s[1] cout")
INPUTS, OUTPUTS = ["10011", "01000"], ["001", "010"]  # 1 + 2 + 1 and 2 + 0 + 0


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return "t.csv"

    return save


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "a,b,cin,s,cout\n1,2,1,0,1\n2,0,0,2,0",
        "COUT;Cin;S;B;A;;\r\nTRUE;1;0;-2;1,0;;\r\n;;;;;;\r\nfalse;0;2;0;0x2;;\r\n",
        'sep=,\n"a","b","cin","s","cout"\n"1"," 2","1","0","1"\n# next\n2, 0, 0, 2.0, 0 # two\n',
        "\ta\tb\tcin\ts\tcout\n0\t1\t2\t1\t0\t1\n1\t2\t0\t0\t2\t0\n",
        "# b a cin s cout\n2 1 1 0 1\n0 2 0 2 0\n",
        "# b,a,cin,s,cout\na,b,cin,s,cout\n1,2,1,0,1\n2,0,0,2,0",
        "a[1],a[0],b,cin,s,cout\n0,1,2,1,0,1\n1,0,0,0,2.000e+00,0\n",
        "Expected,Input\n001,10011\n010,01000\n",
        'input\toutput\n="10011"\t\'001\n01000\t010\n',
    ],
)
def test_sheets_with_a_header(text, encoding, saved):
    vectors = read_vectors(ADDER, saved(text, encoding))
    assert (bit_strings(vectors.inputs), bit_strings(vectors.expected)) == (INPUTS, OUTPUTS)
    assert bit_strings(read_inputs(ADDER, [], "t.csv")) == INPUTS


@pytest.mark.parametrize(
    "text",
    [
        '"10011"\n"01000"',
        "10011,,\n,,\n01000,,",
        "bits\n10011\n01000",
        "1,0,0,1,1\n0,1,0,0,0",
        '"a=1,b=2,cin=1"\n01000',
    ],
)
def test_inputs_without_the_names_of_ports(text, saved):
    assert bit_strings(read_inputs(ADDER, [], saved(text))) == INPUTS


@pytest.mark.parametrize(
    "text", ["10011;001\n01000;010", "1,0,0,1,1,0,0,1\n0,1,0,0,0,0,1,0", "10011\t001\n01000 s=2,cout=0"]
)
def test_vectors_without_a_header(text, saved):
    assert bit_strings(read_vectors(ADDER, saved(text)).expected) == OUTPUTS


def test_ports_that_are_numbers_or_share_a_name(saved):
    numbered = circuit("1 2 3", "22")
    assert bit_strings(read_inputs(numbered, [], saved("3,2,1\n1,1,0"))) == ["011"]
    assert bit_strings(read_inputs(numbered, [], saved("1,1,0"))) == ["110"]
    assert bit_strings(read_vectors(circuit("10 11", "3"), saved("10,1")).inputs) == ["10"]
    vectors = read_vectors(circuit("q a", "q A"), saved("A,q,a,q\n1,1,0,0"))
    assert (bit_strings(vectors.inputs), bit_strings(vectors.expected)) == (["10"], ["01"])


@pytest.mark.parametrize(
    ("text", "notice", "rows"),
    [
        ("Tests of a and b\n\na,b,cin\n1,2,1", "t.csv:1: this line stands above the header", 1),
        ('a,b,why,cin\n1,2,"see #3,\nlater",1', "no port is called 'why'", 1),
        ("", "t.csv holds no inputs", 0),
        ("# soon\n\n", "holds no inputs", 0),
        ("a,b,cin\n", "holds no inputs", 0),
    ],
)
def test_what_is_not_read_gets_a_notice(text, notice, rows, saved):
    with pytest.warns(UserWarning, match=notice):
        assert bit_strings(read_inputs(ADDER, [], saved(text))) == INPUTS[:rows]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2", "t.csv:1: in the header, no value for cin"),
        ("a,b,cin,a\n1,2,1,1", "a is given twice"),
        ("a,b,cin\n1,2,1\n1,,1", "t.csv:3: '' is no value for b"),
        ("a,b,cin\n#N/A,2,1", "'#N/A' is no value for a"),
        ("a,b,cin\n1.000,2,1", "'1.000' is no value for a; write it without thousands separators"),
        ("a,b,cin\n1.23457E+11,2,1", "it was rounded"),
        ("a,b,cin\n1,2,1\n18446744073709551617,2,1", "t.csv:3: a has 2 bits and cannot hold 18446744073709551617"),
        ('a,b,cin\n"1,2",2,1', "'1,2' is no value for a"),
        ("a,b,cin\n11,2,1", "for binary, write 0b11"),
        ("a,b,cin\n1,0,2,1", "t.csv:2: more cells"),
        ('a,b,cin,why\n1,2,1,"so\n2,0,0,on', "quotation mark"),
        ("a,b,cin\n1,2,1\n# 1,2,1", "t.csv:3: '# 1' is no value for a; a row that holds values is no comment"),
        ('why,a,b,cin\n"two\nlines",1,2,1\n\nthen,0010,2,1', "t.csv:5: a=0010 could be binary"),
        ("1,2,1", r"a header of a \(2 bits\), b \(2 bits\), cin"),
        ("10011\n1000", "t.csv:2: .* drops leading zeros"),
        pytest.param("a=1," * 250_000 + '"', "quotation mark", id="a line that is read only once"),
    ],
)
def test_a_doubtful_sheet_is_refused(text, message, saved):
    with pytest.raises(InputError, match=message):
        read_inputs(ADDER, [], saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "note,a,b,cin,s,cout\n#1,1,2,1,0,1\n# prose, with a comma,,,\n# two,2,0,0,2,0",
        '#;a;b;cin;s;cout\n"#1";1;2;TRUE;0;1\n#2;2;0;FALSE;2;0',
        "note\tinput\toutput\n#1\t10011\t001\n# part 2\n#\t01000\t010",
        "#,input,output\n#1,10011,001\n#2,01000,010",
        "a b cin s cout\n# the first 2\n1 2 1 0 1\n2 0 0 2 0",
    ],
)
def test_a_row_that_starts_with_a_hash_is_a_comment_only_if_it_holds_no_value(text, saved):
    warnings.filterwarnings("ignore", ".*no port is called")
    vectors = read_vectors(ADDER, saved(text))
    assert (bit_strings(vectors.inputs), bit_strings(vectors.expected)) == (INPUTS, OUTPUTS)


def test_a_word_after_a_hash_is_read(saved):
    assert [len(word) for word in read_inputs(program("ab"), [], saved("id,word\n#1,ab\n# so, far\n#2,b"))] == [2, 1]


@pytest.mark.parametrize("form", ["a,b,cin,s,cout\n|{},{},{},{},{}", "|a={},b={},cin={} s={},cout={}"])
def test_many_blocks_keep_their_order_and_their_lines(form, saved):
    header, row = form.split("|")
    rng = random.Random(0)
    numbers = [[rng.getrandbits(width) for width in (2, 2, 1, 2, 1)] for _ in range(5000)]
    lines = (header + "\n".join("\n" * (place % 999 == 5) + row.format(*x) for place, x in enumerate(numbers))).split(
        "\n"
    )
    vectors = read_vectors(ADDER, saved("\n".join(lines)))
    assert (np.hstack([vectors.inputs, vectors.expected]) @ (1 << np.arange(8))).tolist() == [
        a + 4 * b + 16 * cin + 32 * s + 128 * cout for a, b, cin, s, cout in numbers
    ]
    assert vectors.where(4999) == f"t.csv:{len(lines)}"
    with pytest.raises(InputError, match=f"t.csv:{len(lines) + 1}: output: cout has 1 bit|:{len(lines) + 1}: cout has"):
        read_vectors(ADDER, saved("\n".join([*lines, row.format(0, 0, 0, 0, 2)])))


def test_words_in_a_sheet(saved):
    vectors = read_vectors(program("()"), saved("word,label\n(),TRUE\n,1\n)(,0"))
    assert ([word.tolist() for word in vectors.inputs], vectors.expected.sum()) == ([[0, 1], [], [1, 0]], 2)
    assert [len(word) for word in read_inputs(program("()"), [], "t.csv")] == [2, 0, 2]
    assert [len(word) for word in read_inputs(program('a,"'), [], saved('"a,a"\na,'))] == [5, 2]


def test_a_label_after_a_tab_stays_part_of_the_word_with_a_notice(saved):
    with pytest.warns(UserWarning, match="t.csv:2: '1' after the tab is read as part of the word"):
        assert [len(word) for word in read_inputs(program("01"), [], saved("0 1\n0110\t1\n11\t0"))] == [2, 5, 3]
    with pytest.raises(InputError, match="use check --vectors"):
        read_inputs(program("ab"), [], saved("ab\t1"))


def test_vectors_in_memory():
    pairs = [({"a": 1, "b": -2, "cin": 1}, {"s": 0, "cout": 1}), ([0, 1, 0, 0, 0], "010")]
    for given in (pairs, iter(pairs), dict(zip(INPUTS, OUTPUTS, strict=True))):
        vectors = read_vectors(ADDER, given)
        assert (bit_strings(vectors.inputs), bit_strings(vectors.expected)) == (INPUTS, OUTPUTS)
    assert bit_strings(read_vectors(program("ab"), [("ab", True), (["b"], 0)]).expected) == ["1", "0"]


@pytest.mark.parametrize(
    ("given", "message"),
    [([], "no vectors"), (["10"], "give a pair"), (5, "not a path"), ([("10011", 4)], "vector number 1: output")],
)
def test_bad_vectors_in_memory(given, message):
    with pytest.raises(InputError, match=message):
        read_vectors(ADDER, given)
