"""Proofs that a model equals its source, or that two sources are equal."""
