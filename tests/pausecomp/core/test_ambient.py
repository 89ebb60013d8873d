"""No setting of torch changes an answer."""

import subprocess
import sys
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


def test_a_run_pins_no_setting_and_leaves_a_fork_able_to_run():
    """In a process of its own, since the other tests here leave settings pinned, and run on one thread."""
    job = """
import multiprocessing, pausecomp, torch
model, backends = pausecomp.compile("or:2", precision="float32"), torch.backends
for parent in (backends, backends.cudnn):
    parent.fp32_precision = "tf32"
    model.run("10", "dense")
    assert backends.cuda.matmul.fp32_precision == "tf32"
    parent.fp32_precision = "none"
    assert backends.cuda.matmul.fp32_precision == backends.mkldnn.matmul.fp32_precision == "none"

def passes(source):
    return pausecomp.check(source, samples=16).passed

torch.set_num_threads(2)
assert passes("array-multiplier:16")
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(passes, ["array-multiplier:16"]).get(60)
"""
    subprocess.run([sys.executable, "-c", job], check=True)
