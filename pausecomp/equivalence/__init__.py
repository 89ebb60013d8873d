"""Decides whether two circuits compute the same function. `driver` has the strategy. Nothing here imports torch."""
