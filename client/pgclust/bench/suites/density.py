"""How denclue() and dbclasd() grow with the rows."""

from pgclust.bench import Bench, Rows, Timing, at_most, case


@case("denclue-growth", "denclue, Blobs 1 M against 100,000 at the same density", function="denclue")
@case(
    "denclue-sigma-growth",
    "denclue at sigma 400, Blobs 1 M against 100,000 at the same density",
    function="denclue",
    sigma=400.0,
)
@case("dbclasd-growth", "dbclasd, Blobs 1 M against 100,000 at the same density", function="dbclasd")
def growth(bench: Bench, function: str, sigma: float | None = None) -> Rows:
    def timed(rows: int) -> Timing:
        table = bench.table(bench.data.blobs(rows, same_density=True))
        label = f"{function}, {table.rows:,} rows"
        if sigma is None:
            return bench.algorithm(function, table, label=label)
        return bench.algorithm(function, table, label=label, sigma=sigma)

    yield at_most(timed(1_000_000), timed(100_000), 15)
