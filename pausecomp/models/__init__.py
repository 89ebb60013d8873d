"""A `Model` is a `Transformer`, plus how its inputs, outputs and signals are named."""
