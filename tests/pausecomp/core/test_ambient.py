"""No setting of torch changes an answer."""

from contextlib import contextmanager

import numpy as np
import pytest
import torch

import pausecomp


@contextmanager
def changed(set_to, value, usual):
    set_to(value)
    try:
        yield
    finally:
        set_to(usual)


SETTINGS = {
    "autocast": lambda: torch.autocast("cpu"),
    "matmul precision": lambda: changed(torch.set_float32_matmul_precision, "medium", "highest"),
    "default type": lambda: changed(torch.set_default_dtype, torch.bfloat16, torch.float32),
    "inference mode": torch.inference_mode,
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_wide_majority_in_float32(setting):
    ones = np.array([149, 150, 151, 152])
    inputs = np.arange(301) < ones[:, None]
    with SETTINGS[setting]():
        model = pausecomp.compile("majority:301", precision="float32")
        answers = [model.run(inputs, engine)[:, 0] for engine in ("sparse", "dense")]
        answers.append(model(model.tokenize(inputs))[:, 0, 0] > 0.5)
    answers.append(model.run(inputs)[:, 0])
    assert [found.tolist() for found in answers] == [(ones > 150).tolist()] * 4


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_program_gives_the_same_activations(setting):
    word = "(" * 200 + ")" * 199
    usual = pausecomp.compile("dyck", precision="float32", max_length=400).trace(word).values
    with SETTINGS[setting]():
        assert (pausecomp.compile("dyck", precision="float32", max_length=400).trace(word).values == usual).all()


def test_the_setting_is_given_back():
    with SETTINGS["matmul precision"]():
        pausecomp.compile("or:2", precision="float32").run("10", "dense")
        assert torch.get_float32_matmul_precision() == "medium"
