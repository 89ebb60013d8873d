"""Seeded words to test a program on. Words are arrays of codes, which `evaluate` takes and `spell` turns into text.

    short_words(alphabet, budget)             all words up to the greatest length that the budget allows
    edge_words(program, length, count, seed)  long words on the edge of the comparisons, about half of them accepted
    near_miss(program, word, seed)            a word one edit away that gets the other verdict

Uniformly random long words are of little use: Dyck-1 rejects nearly all, and by a wide margin. So `edge_words` searches
for patterns such as x uᵏ y vᵏ z at small k, where that is cheap, and only then makes k large.
"""

from logic.sampling.edges import edge_words
from logic.sampling.edits import near_miss
from logic.sampling.patterns import random_words, short_words

__all__ = ["edge_words", "near_miss", "random_words", "short_words"]
