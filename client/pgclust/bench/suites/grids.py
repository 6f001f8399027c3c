"""The grid and subspace methods, with their defaults, against dbscan()."""

from pgclust.bench import Bench, Rows, at_most, case


@case("wavecluster", "wavecluster, Blobs 1 M, against dbscan at eps 200", function="wavecluster")
@case("sting", "sting, Blobs 1 M, against dbscan at eps 200", function="sting")
@case("grid-cluster", "grid_cluster, Blobs 1 M, against dbscan at eps 200", function="grid_cluster")
@case("clique", "clique, Blobs 1 M, against dbscan at eps 200", function="clique")
def against_dbscan(bench: Bench, function: str) -> Rows:
    table = bench.table(bench.data.blobs(1_000_000))
    ours = bench.algorithm(function, table)
    yield at_most(ours, bench.algorithm("dbscan", table, eps=200, min_points=10), 2)
