"""The definition of a model: its numbers, its layers, and a way to write its weights by channel name."""
