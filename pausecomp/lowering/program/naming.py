"""Names the channels, and records where each line of the source ended up."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from logic import Kind, Line, Node, Program, syntax, walk
from logic.printer import Notation, print_program
from logic.program import fresh_name
from pausecomp.lowering.program.constant.layout import ConstantLayout
from pausecomp.lowering.program.layout import ProgramLayout
from pausecomp.lowering.program.normal import Lookup
from pausecomp.lowering.program.translate import Translated, Translation
from pausecomp.models.signals import Signal

SPELLED_OUT = 12  # a subformula of up to this many nodes is named by its text
NAMES_PER_PAIR = 3
AnyLayout = ProgramLayout | ConstantLayout
_Label = tuple[str, bool]  # a name, and whether the first channel of a pair holds its negation


@dataclass(frozen=True)
class Names:
    outputs: list[str]
    channels: list[str]
    signals: list[Signal]


def name_everything(translation: Translation, layout: AnyLayout) -> Names:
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
    def __init__(self, translation: Translation, layout: AnyLayout) -> None:
        self._translation, self._layout = translation, layout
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
                signal = replace(signal, sites=self._layout.count_sites(form), at_start=form.at_start, forceable=True)
            elif node in translated.literals and translated.literals[node].bit in self._layout.bits:
                signal = self._placed(signal, translated, node, readers)
            yield signal

    def _placed(self, signal: Signal, translated: Translated, node: Node, readers: Counter[Node]) -> Signal:
        bit, _ = literal = translated.literals[node]
        site, polarity = self._layout.site(literal)
        alone = bit not in self._folded and not isinstance(bit, Lookup)
        while alone and node.kind is Kind.NOT:
            node = node.args[0]
            alone = readers[node] == 1
        return replace(
            signal,
            sites=(site,),
            polarity=polarity,
            at_start=int(literal.at_start),
            forceable=alone or self._translation.keep_all,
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


def _channels(translation: Translation, layout: AnyLayout, signals: list[Signal]) -> list[str]:
    """A pair is named after the first few things that it holds, and its second channel as the opposite."""
    holds: dict[tuple[int, bool, int], _Label] = {}  # by layer, whether its network has run, and pair
    for signal in signals:
        for site in signal.sites:
            place = (site.layer, site.stage == "output", site.channel // 2)
            holds.setdefault(place, (signal.name, signal.polarity < 0 or site.channel % 2 == 1))
    tokens = [*(f'"{symbol}"' for symbol in translation.alphabet), "bos"]
    for pair, bit in layout.embedded.items():
        if bit.table.shape[1] == 1 and bit.table.sum() == 1:
            holds.setdefault((0, True, pair), (tokens[bit.table.argmax()], False))
    labels = defaultdict(list)
    for (_, _, pair), label in sorted(holds.items()):
        labels[pair].append(label)
    reserved = {**layout.reserved, **{layout.bits[bit]: name for name, bit in translation.carried.items()}}
    labels |= {pair: [(name, False)] for pair, name in reserved.items()}
    wanted = []
    for pair in range(layout.pairs):
        shown = list(dict.fromkeys(labels[pair])) or [(f"work{pair}", False)]
        opposite = [(name, not negated) for name, negated in shown]
        wanted += [_listed(shown), f"-{_listed(shown)}" if layout.signed else _listed(opposite)]
    channels: dict[str, None] = {}
    for channel in (*wanted, *(f"mean{number}" for number in range(layout.means))):
        channels[fresh_name(channel, channels)] = None
    return list(channels)


def _listed(labels: list[_Label]) -> str:
    names = [f"{'not ' * negated}{name}" for name, negated in labels[:NAMES_PER_PAIR]]
    return " | ".join(names + ["..."] * (len(labels) > NAMES_PER_PAIR))
