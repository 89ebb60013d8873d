"""Seeded inputs that are likely to show a circuit's faults. Programs have theirs in `logic.sampling`."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from circuits import Circuit, evaluate
from pausecomp.basics.limits import check_limit
from pausecomp.sources.ports import Bits, Ports

BLOCK = 1 << 22  # random numbers drawn at a time
LISTED = 1 << 16  # inputs made at a time
BATCH_BITS = 1 << 24  # a very wide circuit gets smaller batches
ALWAYS_ALL = 16  # up to so many input bits, all inputs are tried however slow that is
SAMPLES, FEWEST_SAMPLES = 2048, 16
SAMPLED_BITS = 1 << 27  # a very wide circuit gets fewer samples


def usual_count(width: int) -> int:
    """How many inputs are tried where no number was asked for."""
    return 1 << width if width <= ALWAYS_ALL else max(FEWEST_SAMPLES, min(SAMPLES, SAMPLED_BITS // width))


def usual_inputs(circuit: Circuit, count: int | None, seed: int) -> Bits:
    """A sample, or all inputs if there are no more than that."""
    width = circuit.num_inputs
    count = count or usual_count(width)
    return every_input(width) if width < count.bit_length() else sample_inputs(circuit, count, seed)


def every_input(width: int) -> Bits:
    """(2^width, width), counting up as the bit strings read."""
    check_limit("numbers", width << width, f"listing all inputs of {width} bits", "take fewer samples")
    inputs = np.empty((1 << width, width), dtype=bool)
    for number, batch in enumerate(every_batch(width, LISTED)):
        inputs[number * LISTED : (number + 1) * LISTED] = batch
    return inputs


def every_batch(width: int, size: int) -> Iterator[Bits]:
    """The rows of `every_input`, `size` at a time."""
    for start in range(0, 1 << width, size):
        yield inputs_between(width, slice(start, min(start + size, 1 << width)))


def inputs_between(width: int, rows: slice) -> Bits:
    """Those rows of `every_input`."""
    flush_left = np.arange(rows.start, rows.stop, dtype=np.uint64) << np.uint64(64 - width)
    return np.unpackbits(flush_left.astype(">u8")[:, None].view(np.uint8), axis=1, count=width).view(bool)


def random_batches(width: int, size: int) -> Iterator[Bits]:
    """Batches without end, the same in every run. Each begins with all zeros and all ones, which wide gates need."""
    rng, size = np.random.default_rng(0), max(4, min(size, BATCH_BITS // max(width, 1)))
    while True:
        batch = random_inputs(width, size, rng)
        batch[0], batch[1] = False, True
        yield batch


def sample_inputs(circuit: Circuit, count: int, seed: int) -> Bits:
    """All zeros and ones, one-hot and one-cold rows, pairs across which an output flips, and random rows."""
    width, rng = circuit.num_inputs, np.random.default_rng(seed)
    check_limit("numbers", count * width, f"drawing {count:,} inputs", "take fewer samples")
    inputs = np.empty((count, width), dtype=bool)
    first, *others = (inputs[start : start + LISTED] for start in range(0, count, LISTED))
    first[:] = _telling_inputs(circuit, len(first), rng)
    for block in others:
        block[:] = random_inputs(width, len(block), rng)
    return inputs


def sample_values(ports: Ports, circuit: Circuit | None, count: int, seed: int) -> Bits:
    """Half are as `sample_inputs`. In the others, most buses are at a value where arithmetic tends to go wrong."""
    width, rng = len(ports.names), np.random.default_rng(seed)
    check_limit("numbers", count * width, f"drawing {count:,} inputs", "take fewer samples")
    inputs = sample_inputs(circuit, count, seed) if circuit else random_inputs(width, count, rng)
    for _, bus in ports.groups:
        places = np.arange(len(bus))
        rising = np.stack([places < 0, places == 0, places == places[-1]])  # 0, 1 and the least signed value
        corners, rows = np.concatenate([rising, ~rising]), np.arange(count - count // 2, count)
        rows = rows[rng.random(len(rows)) < 0.75]
        inputs[rows[:, None], [bus[place] for place in sorted(bus)]] = rng.choice(corners, len(rows))
    return inputs


def _telling_inputs(circuit: Circuit, count: int, rng: Generator) -> Bits:
    width = circuit.num_inputs
    hot = np.zeros((min(width, count // 8), width), dtype=bool)
    hot[np.arange(len(hot)), rng.permutation(width)[: len(hot)]] = True
    ends = np.array([[False] * width, [True] * width], dtype=bool).reshape(2, width)
    pool = np.concatenate([ends, hot, ~hot, random_inputs(width, count, rng)])
    return np.concatenate([ends, *boundary_pairs(circuit, pool[:count], min(count // 8, 512), rng), pool[2:]])[:count]


def random_inputs(width: int, count: int, rng: Generator) -> Bits:
    """Half of the rows are uniform. The others have any share of ones, down to about one of either bit."""
    rare = 0.5 * max(width, 2) ** -rng.random(count)
    shares = np.choose(rng.integers(0, 6, count), [0.5, 0.5, 0.5, rng.random(count), rare, 1 - rare])
    blocks = np.array_split(shares, count * width // BLOCK + 1)
    return np.concatenate([rng.random((len(block), width), dtype=np.float32) < block[:, None] for block in blocks])


def boundary_pairs(circuit: Circuit, pool: Bits, count: int, rng: Generator) -> tuple[Bits, Bits]:
    """Up to `count` pairs of inputs one bit apart, with some output 0 on the first and 1 on the second.

    Each is found by bisecting a random path between two rows of the pool that differ in that output.
    """
    answers = evaluate(circuit, pool)
    varying = np.flatnonzero(answers.any(0) & ~answers.all(0))
    if not len(varying) or not count:
        return pool[:0], pool[:0]
    outputs, rows = rng.choice(varying, count), np.arange(count)
    low, high = (pool[[rng.choice(np.flatnonzero(answers[:, k] == bit)) for k in outputs]] for bit in (0, 1))
    order = rng.permutation(circuit.num_inputs)
    while (differ := (low != high)[:, order]).sum(1).max() > 1:
        moved = np.empty_like(differ)
        moved[:, order] = differ & ~np.logical_xor.accumulate(differ, axis=1)  # every second difference
        middle = low ^ moved
        is_high = evaluate(circuit, middle)[rows, outputs, None]
        low, high = np.where(is_high, low, middle), np.where(is_high, middle, high)
    return low, high
