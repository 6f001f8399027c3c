"""Neighbour search. `index` has the questions, `indexes/` those who answer them, and the rest is what these share."""
