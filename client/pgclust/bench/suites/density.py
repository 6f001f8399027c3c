"""How denclue() and dbclasd() grow with the rows."""

from typing import Any

from pgclust.bench import Bench, Rows, at_most, case


@case("denclue-growth", "denclue, Blobs 1 M against 100,000 at the same density", function="denclue")
@case(
    "denclue-sigma-growth",
    "denclue at sigma 400, Blobs 1 M against 100,000 at the same density",
    function="denclue",
    sigma=400.0,
)
@case("dbclasd-growth", "dbclasd, Blobs 1 M against 100,000 at the same density", function="dbclasd")
def growth(bench: Bench, function: str, **arguments: Any) -> Rows:
    large, small = (bench.at_size(rows, function, **arguments) for rows in (1_000_000, 100_000))
    yield at_most(large, small, 15)
