"""Chooses the arithmetic and the style that meet the options, or says why nothing does."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pausecomp.basics.errors import InexactError, InputError
from pausecomp.basics.options import FLOATS, MAX_FIXED_BITS, Options
from pausecomp.core import arithmetic
from pausecomp.core.arithmetic import Arithmetic, Fixed, Float
from pausecomp.lowering.program.bound import Setting, fits, is_exact
from pausecomp.lowering.program.layout import ProgramLayout, Style
from pausecomp.lowering.program.planner import lay_out
from pausecomp.lowering.program.translate import Translation

# The lengths that a model may state: round numbers, each at most a quarter more than the last.
LENGTHS = [*range(8), *(quarters << shift for shift in range(1, 46) for quarters in (4, 5, 6, 7))]
MOST_GAIN = 64


@dataclass(frozen=True)
class Choice:
    layout: ProgramLayout
    setting: Setting

    def reaches(self, length: int) -> bool:
        return is_exact(self.layout, self.setting, length)

    def max_length(self, wanted: int | None = None) -> int:
        """−1 if not even the empty word is safe."""
        failing = bisect_left(LENGTHS, True, key=lambda length: not self.reaches(length))
        found = LENGTHS[failing - 1] if failing else -1
        return wanted if wanted is not None and wanted > found and self.reaches(wanted) else found

    def but(self, **changes: object) -> "Choice":
        return Choice(self.layout, replace(self.setting, **changes))  # type: ignore[arg-type]


def choose(translation: Translation, options: Options, where: str) -> Choice:
    """The result falls short of `max_length` only with `allow_inexact`. `where` begins a message."""
    if options.precision == "log" and options.max_length is None:
        raise InputError(f"{where}: --precision log needs --max-length N, since the bits grow with the length")
    name = "float64" if options.precision == "auto" else options.precision
    accumulate, length = options.accumulate or "exact", options.max_length
    layout = lay_out(translation, Style(firm_guards=name not in FLOATS and accumulate == "stepwise"))
    if max(layout.masses).bit_length() > MAX_FIXED_BITS:
        raise InexactError(f"{where}: its weights would need over {MAX_FIXED_BITS} bits; use smaller coefficients")

    if name == "log":
        found = _fewest_bits(layout, options.rounding_for("program"), accumulate, length or 0, translation.keep_all)
        if found is None:
            raise InexactError(
                f"{where}: no format of up to {MAX_FIXED_BITS} bits is exact at length {length:,}; lower --max-length"
            )
        return found
    best = None
    for choice in _candidates(translation, layout, arithmetic.named(name, options.rounding_for("program"), accumulate)):
        # Without a wanted length, anything short of one symbol is of no use.
        if choice.reaches(1 if length is None else length):
            return choice
        best = choice if best is None or (length is not None and choice.max_length() > best.max_length()) else best
        if length is None and options.allow_inexact:
            break
    assert best is not None
    if not options.allow_inexact:
        raise InexactError(_shortfall(translation, best, options, where))
    return best


def _candidates(translation: Translation, layout: ProgramLayout, numbers: Arithmetic) -> Iterator[Choice]:
    yield _with_gain(layout, numbers)
    if isinstance(numbers, Float):
        yield _with_gain(lay_out(translation, Style(clean_up=True)), numbers)


def _with_gain(layout: ProgramLayout, numbers: Arithmetic) -> Choice:
    # The least power of two for which exp(−2 × sharpness) rounds to 0.
    sharpness = 32 if isinstance(numbers, Fixed) else 512 if numbers.name == "float64" else 64
    setting = Setting(numbers, sharpness)
    while isinstance(numbers, Fixed) and setting.gain < MOST_GAIN:
        louder = replace(setting, gain=2 * setting.gain)
        if not layout.stages or not fits(layout, louder):
            break
        setting = louder
    return Choice(layout, setting)


def _fewest_bits(layout: ProgramLayout, rounding: str, accumulate: str, length: int, forced: bool) -> Choice | None:
    def first_exact(integer: int) -> Choice | None:
        def choice(fraction: int) -> Choice:
            return _with_gain(layout, Fixed(integer, fraction, rounding, accumulate))

        fractions = range(MAX_FIXED_BITS - integer + 1)
        least = bisect_left(fractions, True, key=lambda bits: choice(bits).but(forced=forced).reaches(length))
        return choice(least) if least in fractions else None

    counts = accumulate == "stepwise" and any(layout.forms)
    for integer in range((length + 1).bit_length() if counts else 1, MAX_FIXED_BITS):
        if fits(layout, _with_gain(layout, Fixed(integer, 1)).setting) and (found := first_exact(integer)):
            return found
    return None


def _shortfall(translation: Translation, choice: Choice, options: Options, where: str) -> str:
    numbers, reached, length = choice.setting.arithmetic, choice.max_length(), options.max_length
    problem = f"is exact only up to length {reached:,}" if reached > 0 else "cannot be exact for this program"
    remedies = ["a smaller --max-length"] if reached > 0 else []
    if numbers.name != "float64":
        layouts = _candidates(translation, lay_out(translation, Style()), Float("float64"))
        remedies += ["--precision float64"] * any(other.reaches(length or 1) for other in layouts)
    accumulate = options.accumulate or "exact"
    layout = lay_out(translation, Style(firm_guards=accumulate == "stepwise"))
    rounding = options.rounding_for("program")
    if enough := _fewest_bits(layout, rounding, accumulate, length or 1000, translation.keep_all):
        remedies.append(f"--precision {enough.setting.arithmetic.name}{'' if length else ' (for length 1,000)'}")
    return f"{where}: {numbers.name} {problem}; use {', or '.join([*remedies, '--allow-inexact'])}"
