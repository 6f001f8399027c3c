"""The aggregates that cluster a query's own rows, such as dbscan_fit."""

# The arguments that follow the point, by algorithm. Its other arguments are options.
FIT_ARGUMENTS = {
    "dbscan": ("eps", "min_points"),
    "hdbscan": ("min_cluster_size",),
    "kmeans": ("k",),
}
