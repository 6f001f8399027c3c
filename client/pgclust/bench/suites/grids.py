"""The grid and subspace methods, with their defaults, against dbscan()."""

from pgclust.bench import Bench, Rows, at_most, case

MILLION = 1_000_000


@case("wavecluster", "wavecluster, Blobs 1 M, against dbscan at eps 200", function="wavecluster")
@case("sting", "sting, Blobs 1 M, against dbscan at eps 200", function="sting")
@case("grid-cluster", "grid_cluster, Blobs 1 M, against dbscan at eps 200", function="grid_cluster")
@case("clique", "clique, Blobs 1 M, against dbscan at eps 200", function="clique")
def against_dbscan(bench: Bench, function: str) -> Rows:
    table = bench.table(bench.data.blobs(MILLION))
    yield at_most(
        bench.algorithm(function, table), bench.algorithm("dbscan", table, eps=200, min_points=10), 2
    )
