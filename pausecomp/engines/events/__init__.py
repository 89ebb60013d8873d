"""The sparse engine for models of fixed length whose attention pattern does not depend on the input.

`structure` shows that from the weights and finds the pattern; `machine` then evaluates tokens only as they change,
looking each layer up in `tables` that the model's arithmetic fills.
"""
