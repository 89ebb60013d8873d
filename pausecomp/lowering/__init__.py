"""The two front ends: circuits to models, and programs to models. Neither imports the other."""
