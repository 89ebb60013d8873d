"""Names the channels, and records where each line of the source ended up."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from logic import Kind, Line, Node, Program, syntax, walk
from logic.printer import Notation, print_program
from logic.program import fresh_name
from pausecomp.lowering.program.layout import ONE, UNIT, ProgramLayout
from pausecomp.lowering.program.normal import Form, Lookup
from pausecomp.lowering.program.translate import Translated, Translation
from pausecomp.models.signals import Signal, Site

SPELLED_OUT = 12  # a subformula of up to this many nodes is named by its text
NAMES_PER_PAIR = 3


@dataclass(frozen=True)
class Names:
    outputs: list[str]
    channels: list[str]
    signals: list[Signal]


def name_everything(translation: Translation, layout: ProgramLayout) -> Names:
    """With several programs, every name starts with that of its program."""
    outputs: list[str] = []
    for each in translation.programs:
        outputs.append(fresh_name(each.program.name, outputs))
    finder, signals = _Finder(translation, layout), {}
    for each, output in zip(translation.programs, outputs, strict=True):
        for signal in finder.signals(each, f"{output}." if len(outputs) > 1 else ""):
            signals[signal.name] = signal
    if len(outputs) == 1:
        outputs = [translation.programs[0].program.accept_line.name]
    return Names(outputs, _channels(translation, layout, list(signals.values())), list(signals.values()))


class _Finder:
    def __init__(self, translation: Translation, layout: ProgramLayout) -> None:
        self._translation, self._layout = translation, layout
        blocks = [len(stage.additions) + 1 + layout.style.clean_up for stage in layout.stages]
        self._last_layer = [0, *accumulate(blocks)]  # of each stage
        literals = [item for each in translation.programs for item in each.literals.items()]
        owners = Counter(literal.bit for node, literal in literals if node.kind is not Kind.NOT)
        # Forcing a channel is forcing a line only if no other formula shares the channel or goes around it.
        shared = {bit for bit, count in owners.items() if count > 1}
        self._folded = shared | translation.booleans.inlined_in([*layout.bits, *shared])
        self._folded.update(*(each.output.inlined for each in translation.programs))

    def signals(self, translated: Translated, prefix: str) -> Iterator[Signal]:
        program = translated.program
        lines = [*program.lines, *(replace(rule, name=f"next {rule.name}") for rule in program.next)]
        if self._translation.keep_all:
            lines += subformulas(translated, lines)
        first_name = {line.node: prefix + line.name for line in reversed(lines)}
        readers = Counter([arg for node in program.nodes for arg in node.args] + [line.node for line in lines])
        for line in lines:
            name, node = prefix + line.name, line.node
            inner = [arg for part in (node, *walk(node.args, first_name)) for arg in part.args]
            reads = (
                [first_name[node]] if first_name[node] != name else [first_name[a] for a in inner if a in first_name]
            )
            signal = Signal(name, node.is_formula, tuple(dict.fromkeys(reads)))
            if node in translated.kept:
                form = translated.kept[node]
                signal = replace(signal, sites=self._count_sites(form), at_start=form.at_start, forceable=True)
            elif node in translated.literals and translated.literals[node].bit in self._layout.bits:
                signal = self._placed(signal, translated, node, readers)
            yield signal

    def _placed(self, signal: Signal, translated: Translated, node: Node, readers: Counter[Node]) -> Signal:
        bit, positive = literal = translated.literals[node]
        alone = bit not in self._folded and not isinstance(bit, Lookup)
        while alone and node.kind is Kind.NOT:
            node = node.args[0]
            alone = readers[node] == 1
        return replace(
            signal,
            sites=(Site(self._last_layer[bit.level], "output", 2 * self._layout.bits[bit], 2 * ONE),),
            polarity=1 if positive else -1,
            at_start=int(literal.at_start),
            forceable=alone or self._translation.keep_all,
        )

    def _count_sites(self, form: Form) -> tuple[Site, ...]:
        return tuple(
            Site(before + max(form.rank, 1), "output" if form.rank else "attention", 2 * pairs[form], 2 * UNIT)
            for before, pairs in zip(self._last_layer, self._layout.forms, strict=False)
            if form in pairs
        )


def subformulas(translated: Translated, lines: list[Line]) -> list[Line]:
    """A line for each subformula and count that has none: named by its text, or if that is long by where it is."""
    named, taken = {line.node for line in lines}, {line.name for line in lines}
    sizes: dict[Node, int] = {}
    extra = []
    for line in lines:
        for number, node in enumerate(walk([line.node], sizes), start=1):
            sizes[node] = min(1 + sum(sizes[arg] for arg in node.args), SPELLED_OUT + 1)
            if node not in named and (node.is_formula or node in translated.kept):
                name = _text(translated.program, node) if sizes[node] <= SPELLED_OUT else f"{line.name}.{number}"
                extra.append(Line(fresh_name(name, taken), node))
                taken.add(extra[-1].name)
    return extra


def _text(program: Program, node: Node) -> str:
    alone = Program(program.name, program.alphabet, (Line("x", node), Line("y", syntax.TRUE)))
    return next(line for line in print_program(alone, Notation()).splitlines() if line.startswith("x := "))[5:]


def _channels(translation: Translation, layout: ProgramLayout, signals: list[Signal]) -> list[str]:
    """A pair is named after the first few things that it holds; its second channel has a minus sign in front."""
    holds: dict[tuple[int, bool, int], str] = {}  # by layer, whether its network has run, and pair
    for signal in signals:
        for site in signal.sites:
            place = (site.layer, site.stage == "output", site.channel // 2)
            holds.setdefault(place, f"{'not ' * (signal.polarity < 0)}{signal.name}")
    tokens = [*(f'"{symbol}"' for symbol in translation.alphabet), "bos"]
    for pair, bit in layout.embedded.items():
        if bit.table.shape[1] == 1 and bit.table.sum() == 1:
            holds.setdefault((0, True, pair), tokens[bit.table.argmax()])
    labels = defaultdict(list)
    for (_, _, pair), label in sorted(holds.items()):
        labels[pair].append(label)
    labels |= {ONE: ["one"], UNIT: ["unit"]} | {layout.bits[bit]: [name] for name, bit in translation.carried.items()}
    channels: dict[str, None] = {}
    for pair in range(layout.pairs):
        shown = list(dict.fromkeys(labels[pair]))
        name = " | ".join(shown[:NAMES_PER_PAIR]) + " | ..." * (len(shown) > NAMES_PER_PAIR) or f"work{pair}"
        for channel in (name, f"-{name}"):
            channels[fresh_name(channel, channels)] = None
    return list(channels)
