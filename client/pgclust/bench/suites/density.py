"""How denclue() and dbclasd() grow with the rows."""

from typing import Any

from pgclust.bench import Bench, Rows, at_most, case
from pgclust.bench.results import Timing


@case("denclue-growth", "denclue, Blobs 1 M against 100,000 at the same density", function="denclue")
@case(
    "denclue-sigma-growth",
    "denclue at sigma 400, Blobs 1 M against 100,000 at the same density",
    function="denclue",
    sigma=400.0,
)
@case("dbclasd-growth", "dbclasd, Blobs 1 M against 100,000 at the same density", function="dbclasd")
def growth(bench: Bench, function: str, **arguments: Any) -> Rows:
    def timed(rows: int) -> Timing:
        table = bench.table(bench.data.blobs(rows, same_density=True))
        return bench.algorithm(function, table, label=f"{function}, {table.rows:,} rows", **arguments)

    yield at_most(timed(1_000_000), timed(100_000), 15)
