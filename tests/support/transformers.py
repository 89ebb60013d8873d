"""Seeded random transformers, and random damage to a model's weights."""

import random

import torch

from pausecomp.core.arithmetic import Fixed
from pausecomp.core.transformer import Head, Layer, Linear, Norm, Transformer

STYLES = ("general", "static", "uniform", "decoding")


def random_transformer(seed, arithmetic, style="general", length=7):
    """`static` models have pause tokens and attend by position alone; `uniform` ones have zero queries or offsets.

    `decoding` ones are static, and generate tokens in place of the pauses.
    """
    rng, width = random.Random(seed), 5
    decodes, style = style == "decoding", style.replace("decoding", "static")
    fixed_channels = 2 if style == "static" else 0

    def tensor(*shape, density=0.7):
        numbers = [rng.choice([rng.randint(-3, 3), rng.uniform(-3, 3)]) for _ in range(torch.Size(shape).numel())]
        return arithmetic.encode([number * (rng.random() < density) for number in numbers]).reshape(shape)

    def writing(matrix):
        matrix[:fixed_channels] = 0
        return matrix

    def head():
        query, key = tensor(3, width), tensor(3, width)
        offset = None if style == "static" else rng.choice([None, None, None, 0, 1, 3])
        if style == "static":
            query[:, fixed_channels:] = key[:, fixed_channels:] = 0
        if style == "uniform" and offset is None:
            query.zero_()
        return Head(query, key, writing(tensor(width, width, density=0.4)), offset)

    def layer():
        normed = style != "static" and rng.random() < 0.5
        return Layer(
            [head() for _ in range(rng.choice([0, 1, 1, 1, 2]))],
            Linear(tensor(3, width), tensor(3)),
            Linear(writing(tensor(width, 3)), writing(tensor(width))),
            [Norm(tensor(width, density=1), tensor(width)) for _ in range(2 * normed)],
        )

    table = "finite" if style == "static" else rng.choice(["finite", "periodic", None])
    return Transformer(
        arithmetic,
        channels=[f"c{channel}" for channel in range(width)],
        tokens=["a", "b", "c"],
        embedding=writing(tensor(width, 3)).T.contiguous(),
        positions=table and tensor(length if table == "finite" else 3, width),
        periodic=table == "periodic",
        layers=[layer() for _ in range(rng.randint(1, 2))],
        repeats=rng.randint(1, 3),
        readout=Linear(tensor(2 + decodes, width), tensor(2 + decodes)),
        pause=2 if style == "static" and not decodes else None,
        decodes=decodes,
    )


def damage(transformer, rng, nonzero=True):
    """Change one entry of one tensor of a fixed-point transformer, in place."""
    assert isinstance(transformer.arithmetic, Fixed)
    flat = rng.choice([tensor for tensor in transformer.parameters() if tensor.any()]).data.view(-1)
    index = rng.choice(flat.nonzero()[:, 0].tolist() if nonzero else range(len(flat)))
    largest = transformer.arithmetic.largest
    flat[index] = rng.choice([k for k in range(max(-largest, -9), min(largest, 9) + 1) if k != flat[index]])
