"""cluster_table() against writing dbscan()'s rows by hand."""

from typing import Any

from pgclust.bench import Bench, Rows, agree, at_most, beside, call, case
from pgclust.bench.session import whole_query

ARGUMENTS: dict[str, Any] = {"eps": 200, "min_points": 10}


@case("cluster-table", "Blobs, 1 M rows labelled into a new table, eps 200, min_points 10")
def cluster_table(bench: Bench) -> Rows:
    table = bench.table(bench.data.blobs(1_000_000))
    by_hand, labels = bench.scratch.name("by_hand"), bench.scratch.name("labels")
    dbscan = call("dbscan", table, **ARGUMENTS)
    label = f"SELECT * FROM {call('cluster_table', table, options=ARGUMENTS, output_table=labels)}"
    baseline = bench.sql(
        "CREATE TABLE AS dbscan, with a primary key",
        f"CREATE TABLE {by_hand} AS SELECT * FROM {dbscan}; ALTER TABLE {by_hand} ADD PRIMARY KEY (id)",
        warm_up=whole_query(dbscan),
        before=f"DROP TABLE IF EXISTS {by_hand}",
    )
    drop = f"DROP TABLE IF EXISTS {labels}"
    first = bench.sql("cluster_table", label, warm_up=whole_query(dbscan), before=drop)
    yield at_most(first, baseline, 1.3)
    yield beside(bench.sql("cluster_table, unchanged rerun", label, warm_up=whole_query(dbscan)), baseline)
    differing = f"""SELECT FROM {labels} a FULL JOIN {by_hand} b USING (id)
                    WHERE (a.id, a.cluster) IS DISTINCT FROM (b.id, b.cluster)"""
    yield agree("labels equal dbscan's", not bench.connection.execute(f"{differing} LIMIT 1").rowcount)
