"""Seeded, labelled inputs to train on. Labels come from direct evaluation, and only `supervision` needs torch."""

from pausecomp.experiments.datasets.driver import dataset

__all__ = ["dataset"]
