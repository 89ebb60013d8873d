"""Families of programs, by name. Language models among them never enter a dead end."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from logic.builder import Expression, ProgramBuilder
from logic.program import Program
from logic.words import EMPTY, EOS, read_alphabet, read_word
from pausecomp.basics.errors import InputError
from pausecomp.basics.family import Family, by_name
from pausecomp.basics.limits import check_limit
from pausecomp.basics.text import show_integer

_BRACKETS = ("()", "[]", "{}", "<>")
_TERMS_PER_STEP = 10  # at most, for one letter of a subsequence or one kind of bracket

_State = tuple[int, ...]


@dataclass(frozen=True)
class _Subsequence:
    pattern: list[str]
    seen: list[Expression]  # for each prefix of the pattern, whether it has occurred


def subsequence(word: str, alphabet: str | None = None) -> Program:
    """The words that hold `word` as a subsequence (Lemma 4.2)."""
    symbols, (pattern,) = _patterns([word], alphabet)
    builder = ProgramBuilder(f"subsequence_{''.join(pattern)}", symbols)
    return builder.build(_progress(builder, pattern, "ends")[-1])


def piecewise(contains: str = "", avoids: str = "", alphabet: str | None = None) -> Program:
    """A model of the words that hold every subsequence in `contains` and none in `avoids`; `+` separates them.

    `/` separates the parts of a union, so every piecewise testable language can be written. Corollary 8.3 allows every
    symbol everywhere, so after an avoided subsequence its model could never stop. Here a symbol is allowed only if the
    word can still be completed.
    """
    parts = _union_parts(contains, avoids)
    words = [word for wanted, unwanted in parts for word in wanted + unwanted]
    symbols, patterns = _patterns(words, alphabet)
    builder = ProgramBuilder("piecewise", symbols)
    subsequences = {
        word: _Subsequence(pattern, _progress(builder, pattern, f"ends{place}_"))
        for place, (word, pattern) in enumerate(dict(zip(words, patterns, strict=True)).items(), 1)
    }
    models = [
        _next_rules(builder, symbols, [subsequences[word] for word in wanted + unwanted], len(wanted))
        for wanted, unwanted in parts
    ]
    if not any(models):
        raise InputError("piecewise: no word holds all of `contains` and none of `avoids`; drop one of the words")
    rules = {symbol: builder.any(*(model[symbol] for model in models if model)) for symbol in (*symbols, EOS)}
    for symbol, rule in rules.items():
        builder.next(symbol, rule)
    return builder.build(rules[EOS])


def blocks(k: int) -> Program:
    """a+b+a+…, with k runs: they hold k alternating letters that start with a, and no k that start with b."""
    _check_positive("blocks", "the number of runs", k)
    check_limit("cases", 2 * k * _TERMS_PER_STEP, "blocks")
    builder = ProgramBuilder(f"blocks{k}", "a b")
    from_a, from_b = (_progress(builder, (pair * k)[:k], f"from_{pair[0]}")[-1] for pair in ("ab", "ba"))
    return builder.build(from_a & ~from_b)


def dyck(depth: int | None = None) -> Program:
    """A model of balanced brackets, nested at most `depth` deep if that is given."""
    if depth is not None:
        _check_positive("dyck", "the depth", depth)
    name = "dyck" if depth is None else f"dyck_depth{show_integer(depth).replace(',', '')}"
    return _balanced(name, _BRACKETS[:1], depth)


def shuffle(k: int) -> Program:
    """A model of k kinds of bracket, each balanced on its own. Beyond four kinds the symbols are (1 )1 (2 )2 …"""
    _check_positive("shuffle", "the number of kinds", k)
    check_limit("cases", 2 * k * _TERMS_PER_STEP, "shuffle")
    pairs = _BRACKETS[:k] if k <= len(_BRACKETS) else [(f"({kind}", f"){kind}") for kind in range(1, k + 1)]
    return _balanced(f"shuffle{k}", pairs, None)


def _check_positive(family: str, what: str, number: int) -> None:
    if number < 1:
        raise InputError(f"{family}: {what} is {show_integer(number)}; give 1 or more")


def _balanced(name: str, pairs: Sequence[Sequence[str]], depth: int | None) -> Program:
    check_limit("cases", 2 * len(pairs) * _TERMS_PER_STEP, name)
    b = ProgramBuilder(name, [symbol for pair in pairs for symbol in pair])
    heights = [
        b.define(f"height{kind if len(pairs) > 1 else ''}", b.count(b.symbol(left)) - b.count(b.symbol(right)))
        for kind, (left, right) in enumerate(pairs, 1)
    ]
    too_deep = [] if depth is None else [height > depth for height in heights]
    violation = b.define("violation", b.any(*(height < 0 for height in heights), *too_deep))
    matched = b.define("matched", b.count(violation) == 0)
    accept = b.all(matched, *(height == 0 for height in heights))
    for (left, right), height in zip(pairs, heights, strict=True):
        b.next(left, matched if depth is None else matched & (height < depth))
        b.next(right, matched & (height > 0))
    b.next(EOS, accept)
    return b.build(accept)


def _patterns(words: list[str], alphabet: str | None) -> tuple[tuple[str, ...], list[list[str]]]:
    """The alphabet and the words' symbols. Both are written letter by letter, or with blanks."""
    if not words or any(word.strip() in ("", EMPTY) for word in words):
        raise InputError("a subsequence needs at least one symbol; write subsequence:abc or piecewise:contains=ab")
    check_limit("cases", sum(map(len, words)) * _TERMS_PER_STEP, "the subsequence")
    if alphabet is None:
        symbols = read_alphabet(sorted({symbol for word in words for symbol in _symbols(word)}))
    else:
        symbols = read_alphabet(_symbols(alphabet))
    return symbols, [[symbols[code] for code in read_word(word, symbols)] for word in words]


def _symbols(text: str) -> list[str]:
    return text.split() if len(text.split()) > 1 else list(text.strip())


def _progress(builder: ProgramBuilder, pattern: Sequence[str], name: str) -> list[Expression]:
    """For each prefix of the pattern, whether it has occurred as a subsequence. The lines are Lemma 4.2's τ."""
    ends = [builder.define(f"{name}1", builder.count(builder.symbol(pattern[0])))]
    for k in range(1, len(pattern)):
        # After an equal letter, this position ends the shorter prefix too, so another end is needed.
        earlier = ends[-1] >= (2 if pattern[k] == pattern[k - 1] else 1)
        ends.append(builder.define(f"{name}{k + 1}", builder.count(builder.symbol(pattern[k]) & earlier)))
    return [count >= 1 for count in ends]


def _union_parts(contains: str, avoids: str) -> list[tuple[list[str], list[str]]]:
    """The wanted and the unwanted words of each part. A list without `/` belongs to every part."""
    wanted, unwanted = (
        [[word for word in part.split("+") if word.strip()] for part in text.split("/")] for text in (contains, avoids)
    )
    if len(wanted) == 1 or len(unwanted) == 1:
        return list(product(wanted, unwanted))
    if len(wanted) != len(unwanted):
        raise InputError(
            f"piecewise: `contains` has {len(wanted)} parts and `avoids` has {len(unwanted)}; "
            "give both as many, as in contains=ab/ba,avoids=ba/ab"
        )
    return list(zip(wanted, unwanted, strict=True))


def _next_rules(
    builder: ProgramBuilder, symbols: Sequence[str], subsequences: list[_Subsequence], wanted: int
) -> dict[str, Expression]:
    """For the words that hold the first `wanted` subsequences and no other. Empty if there are no such words."""
    patterns = [each.pattern for each in subsequences]
    signs = [1 if place < wanted else -1 for place in range(len(patterns))]

    def at_least_as_good(state: _State) -> Expression:
        progress = list(zip(subsequences, state, strict=True))
        reached = [each.seen[k - 1] for each, k in progress[:wanted] if k > 0]
        not_passed = [~each.seen[k] for each, k in progress[wanted:]]
        return builder.all(*reached, *not_passed)

    moves, live = _live_states(patterns, wanted, symbols)
    if not live:
        return {}
    rules = {}
    for symbol in symbols:
        worst = _worst([state for state in moves if moves[state][symbol] in live], signs)
        rules[symbol] = builder.any(*map(at_least_as_good, worst))
    worst_accepting = tuple(len(pattern) - (sign < 0) for pattern, sign in zip(patterns, signs, strict=True))
    return rules | {EOS: at_least_as_good(worst_accepting)}


def _live_states(
    patterns: list[list[str]], wanted: int, symbols: Sequence[str]
) -> tuple[dict[_State, dict[str, _State]], set[_State]]:
    """The automaton whose state is how much of each pattern has occurred, and its states that can still accept."""
    moves: dict[_State, dict[str, _State]] = {}
    sources = defaultdict(list)
    stack = [(0,) * len(patterns)]
    while stack:
        state = stack.pop()
        if state in moves or any(
            k == len(pattern) for k, pattern in zip(state[wanted:], patterns[wanted:], strict=True)
        ):
            continue
        check_limit("cases", (len(moves) + 1) * len(symbols) * len(patterns), "piecewise")
        moves[state] = {
            symbol: tuple(k + (pattern[k : k + 1] == [symbol]) for k, pattern in zip(state, patterns, strict=True))
            for symbol in symbols
        }
        for target in moves[state].values():
            sources[target].append(state)
            stack.append(target)
    live: set[_State] = set()
    stack = [state for state in moves if state[:wanted] == tuple(map(len, patterns[:wanted]))]
    while stack:
        if (state := stack.pop()) not in live:
            live.add(state)
            stack += sources[state]
    return moves, live


def _worst(states: list[_State], signs: list[int]) -> list[_State]:
    """Those states that are not at least as good as another: further in what is wanted, less far in what is not."""
    kept: list[_State] = []
    for state in sorted(states, key=lambda state: sum(sign * k for sign, k in zip(signs, state, strict=True))):
        if not any(
            all(sign * (k - low) >= 0 for sign, k, low in zip(signs, state, other, strict=True)) for other in kept
        ):
            kept.append(state)
            check_limit("cases", len(kept) * len(states), "piecewise")
    return kept


FAMILIES = by_name(
    Family("subsequence", subsequence, "words that hold WORD as a subsequence", "K_t[#]", "|WORD|", "O(|WORD|)"),
    Family(
        "piecewise",
        piecewise,
        "piecewise testable: by subsequences held or avoided",
        "K_t[#] language model",
        "longest word",
        "varies",
    ),
    Family("blocks", blocks, "K alternating runs of a and b, starting with a", "K_t[#]", "K", "O(K)"),
    Family("dyck", dyck, "balanced brackets, of any or of bounded depth", "K_t[#] language model", "2", "O(1)"),
    Family("shuffle", shuffle, "K kinds of bracket, each balanced on its own", "K_t[#] language model", "2", "O(K)"),
)
