"""Seeded, labelled inputs to train on. Labels come from direct evaluation, so only a circuit's hints need torch."""

from pausecomp.experiments.datasets.driver import dataset

__all__ = ["dataset"]
