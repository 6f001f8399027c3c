"""Benchmarks: pgclust's methods and their peers side by side. This is what a suite imports."""

from pgclust.bench.declaration import case
from pgclust.bench.errors import Skip
from pgclust.bench.results import Rows, agree, at_most, beside, faster, figure
from pgclust.bench.session import Bench, call

__all__ = ["Bench", "Rows", "Skip", "agree", "at_most", "beside", "call", "case", "faster", "figure"]
