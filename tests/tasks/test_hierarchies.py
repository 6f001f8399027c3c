"""optics(), hdbscan(), hdbscan_tree() and single_linkage() through SQL."""

import numpy as np
import psycopg
import pytest
from sklearn.metrics import adjusted_rand_score

from hierarchies import canonical


def line(*values):
    """A source query of 1-D points with the ids 1, 2, ..., and its feature."""
    listed = ", ".join("NULL" if value is None else str(value) for value in values)
    return f"'SELECT * FROM unnest(ARRAY[{listed}]::float8[]) WITH ORDINALITY t(x, id)', 'x'"


def column(sql, name, call, order="id"):
    return [row[0] for row in sql.execute(f"SELECT {name} FROM {call} ORDER BY {order}")]


@pytest.fixture(scope="module", autouse=True)
def _spots(module_db):
    module_db.execute(
        """SELECT setseed(0.5);
           CREATE TABLE spots AS
           SELECT id, id % 3 * 20 + round((random() + random())::numeric * 3, 1)::float8 AS x,
                  round((random() + random())::numeric * 3, 1)::float8 AS y, (id % 2)::text AS side, id % 4 AS weight,
                  timestamp '2020-01-01' + id % 5 * interval '1 day' AS seen, 'spot ' || id AS name
           FROM generate_series(1, 400) id"""
    )


def test_optics_seeks_the_next_row_among_all_seeds(sql):
    call = f"optics({line(0, 1, -1.5, 2.75)}, 2)"
    assert column(sql, "visit_order", call) == [0, 1, 2, 3]
    assert column(sql, "reachability", call) == [None, 1, 1.5, 1.75]
    assert column(sql, "core_distance", call) == [1, 1, 1.5, 1.75]


@pytest.mark.parametrize("cut", [", eps => 5", ""])
def test_optics_with_several_undefined_reachabilities(sql, cut):
    call = f"optics({line(0, 1, 2, 50, 51, 52)}, 3, 5{cut})"
    assert column(sql, "cluster", call) == [0, 0, 0, 1, 1, 1]
    assert column(sql, "reachability", call) == [None, 2, 1, None, 2, 1]


@pytest.mark.parametrize(
    "values", [(0, 1, 2, 6, 10, 11, 12), (12, 6, 0, 11, 2, 10, 1), (6, 10, 2, 1, 0, 12, 11)]
)
def test_hdbscan_cuts_tied_edges_together(sql, values):
    clusters = dict(zip(values, column(sql, "cluster", f"hdbscan({line(*values)}, 3, 2)"), strict=True))
    assert clusters[6] is None
    assert {clusters[0], clusters[10]} == {0, 1}
    assert canonical([clusters[value] for value in (0, 1, 2, 10, 11, 12)]) == [0, 0, 0, 1, 1, 1]


def test_hdbscan_on_zero_distances(sql):
    rows = sql.execute(
        f"SELECT cluster, probability, outlier_score FROM hdbscan({line(0, 0, 0, 0, 9, 9, 9, 9)}, 3, 3) ORDER BY id"
    )
    assert rows.fetchall() == [(0, 1, 0)] * 4 + [(1, 1, 0)] * 4


def test_the_condensed_tree(sql):
    rows = sql.execute(
        f"""SELECT node, parent, id, distance, size, stability, selected, cluster
            FROM hdbscan_tree({line(0, 1, 2, 6, 10, 11, 12, 14)}, 3, 2) ORDER BY node, id"""
    ).fetchall()
    assert rows[:3] == [
        (0, None, None, None, 8, 2, False, None),
        (1, 0, None, 4, 3, 2.25, True, 1),
        (2, 0, None, 4, 4, 2.5, True, 0),
    ]
    assert [(row[1], row[3], row[7]) for row in rows[3:]] == [
        *[(1, 1, 1)] * 3,
        (0, 4, None),
        *[(2, 1, 0)] * 3,
        (2, 2, 0),
    ]


def test_the_tree_names_rows_and_clusters_as_hdbscan_does(sql):
    arguments = "'spots', 'x, y', 10, 4, id_column => 'name', partition_by => 'side'"
    tree = sql.execute(f"SELECT key, cluster FROM hdbscan_tree({arguments}) WHERE node IS NULL ORDER BY key")
    assert (
        tree.fetchall()
        == sql.execute(f"SELECT key, cluster FROM hdbscan({arguments}) ORDER BY key").fetchall()
    )
    assert column(sql, "partition", f"hdbscan_tree({arguments}) WHERE node = 0", "1") == ["0", "1"]


def assert_cuts_equal_dbscan(sql, source, eps, common, bound=""):
    dbscan = f"dbscan({source}, {eps}, 5{common})"
    cores = [row[0] for row in sql.execute(f"SELECT id FROM {dbscan} WHERE kind = 'core' ORDER BY id")]
    expected = canonical(column(sql, "cluster", f"{dbscan} WHERE kind = 'core'"))
    assert max(expected) > 0
    assert len(cores) < len(column(sql, "id", dbscan))
    side = "id % 2" if "partition_by" in common else "0"
    cut = f"""(SELECT *, {side} * 1000 + count(*) FILTER (WHERE reachability IS NULL OR reachability > {eps})
                             OVER (PARTITION BY {side} ORDER BY visit_order) AS valley
               FROM optics({source}, 5{bound}{common})) o WHERE core_distance <= {eps}"""
    assert column(sql, "id", cut) == cores
    assert canonical(column(sql, "valley", cut)) == expected
    labelled = column(sql, "(cluster, kind)::text", f"optics({source}, 5{bound}, eps => {eps}{common})")
    assert labelled == column(sql, "(cluster, kind)::text", dbscan)
    wishart = f"single_linkage({source}, {eps}, min_points => 5{common})"
    assert canonical(column(sql, "cluster", f"{wishart} WHERE kind = 'member'")) == expected
    size = "sum(weight)" if "weight_column" in common else "count(*)"
    large = f"""(SELECT id, CASE WHEN {size} OVER (PARTITION BY cluster) >= 2 THEN cluster END AS cluster
                 FROM {wishart} JOIN spots USING (id)) w"""
    tree_cut = f"hdbscan({source}, 2, 5, eps => {eps}{bound}{common})"
    assert canonical(column(sql, "coalesce(cluster, -1)", tree_cut)) == canonical(
        column(sql, "coalesce(cluster, -1)", large)
    )


@pytest.mark.parametrize(
    ("eps", "common"),
    [
        (0.5, ""),
        (0.7, ", partition_by => 'side', metric => 'manhattan'"),
        (0.5, ", weight_column => 'weight'"),
        (0.8, ", time_column => 'seen', time_eps => '1 day'"),
        (0.2, ", standardize => true"),
        (60000, ", metric => 'geodesic'"),
    ],
)
def test_cuts_equal_dbscan(sql, eps, common):
    assert_cuts_equal_dbscan(sql, "'spots', 'x, y'", eps, common)


@pytest.mark.postgis
@pytest.mark.parametrize("common", ["", ", partition_by => 'side'", ", weight_column => 'weight'"])
def test_cuts_of_polygons_equal_dbscan(sql, common):
    sql.execute(
        """CREATE EXTENSION IF NOT EXISTS postgis;
           CREATE TABLE plots AS SELECT id, side, weight, ST_Expand(ST_Point(x, y), 0.1) AS shape FROM spots"""
    )
    assert_cuts_equal_dbscan(sql, "'plots', 'shape'", 0.25, common, ", max_eps => 2")
    for call, message in [
        ("optics('plots', 'shape')", "max_eps must be given for lines and polygons"),
        ("hdbscan('plots', 'shape')", "max_eps must be given for lines and polygons"),
        ("single_linkage('plots', 'shape', k => 2)", "k cannot be used with lines or polygons"),
    ]:
        with pytest.raises(psycopg.errors.FeatureNotSupported, match=message), sql.transaction():
            sql.execute(f"SELECT * FROM {call}")


@pytest.mark.parametrize(
    "call",
    [
        "hdbscan('spots', 'x, y', 30)",
        "hdbscan('spots', 'x, y', 70, selection => ' Leaf ', max_eps => 'Infinity')",
        "optics('spots', 'x, y', 20, xi => 0.5)",
        "optics('spots', 'x, y', 10)",
        "single_linkage('spots', 'x, y', k => 3)",
        "single_linkage('spots', 'x, y', k => 3, min_points => 10)",
    ],
)
def test_three_blobs_are_found(sql, call):
    assert canonical(column(sql, "cluster", call)) == [row % 3 for row in range(400)]


def test_wishart_breaks_a_chain(sql):
    source = line(0, 0.1, 0.2, 0.3, 1.3, 2.3, 3.3, 3.4, 3.5, 3.6)
    assert column(sql, "cluster", f"single_linkage({source}, 1.05)") == [0] * 10
    assert (
        column(sql, "cluster", f"single_linkage({source}, 1.05, min_points => 4)")
        == [0] * 4 + [None] * 2 + [1] * 4
    )


def test_notices_say_why_clusters_are_missing(sql):
    notices = []
    listen = lambda notice: notices.append(notice.message_primary)  # noqa: E731
    sql.add_notice_handler(listen)
    assert column(sql, "cluster", f"single_linkage({line(0, 1, 2, 9)}, k => 3)") == [0, 0, 0, 1]
    assert column(sql, "cluster", f"hdbscan({line(0, 1, 2, 3)}, 3)") == [None] * 4
    assert column(sql, "cluster", f"hdbscan({line(0, 1, 2, 3)}, 3, allow_single_cluster => true)") == [0] * 4
    sql.remove_notice_handler(listen)
    assert notices == [
        "no distance gives exactly 3 clusters",
        "rows that never split into two clusters of min_cluster_size are all noise",
    ]


@pytest.mark.parametrize(
    "call", ["optics({})", "hdbscan({})", "single_linkage({}, k => 2, min_points => 2147483647)"]
)
def test_too_few_rows(sql, call):
    assert column(sql, "kind", call.format(line())) == []
    assert column(sql, "kind", call.format(line(None))) == ["skipped"]
    assert column(sql, "kind", call.format(line(1))) == ["noise"]
    assert column(sql, "kind", call.format(line(1, None, 2))) == ["noise", "skipped", "noise"]


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("optics", "0", "min_points must be at least 1, not 0"),
        ("optics", "5, 'NaN'", "max_eps must be positive and finite, not NaN"),
        ("optics", "5, 1, eps => 2", "eps must be at most max_eps, which is 1, not 2"),
        ("optics", "eps => 2, xi => 0.1", "eps and xi cannot both be given"),
        ("optics", "xi => 1", "xi must be above 0 and below 1, not 1"),
        ("optics", "borders => false", "borders applies only to a cut at eps"),
        ("optics", "weight_column => 'weight'", "min_points must be given with weight_column"),
        ("hdbscan", "1", "min_cluster_size must be at least 2, not 1"),
        ("hdbscan", "selection => 'best'", 'unrecognized selection "best"'),
        ("hdbscan", "selection => 'leaf', eps => 1", 'eps and selection "leaf" cannot both be given'),
        (
            "hdbscan",
            "weight_column => 'weight'",
            "min_cluster_size or min_points must be given with weight_column",
        ),
        ("hdbscan_tree", """options => '{"alpha": 1}'""", 'unrecognized option "alpha"'),
        ("single_linkage", "min_points => 2", "distance or k must be given"),
        ("single_linkage", "1, 2", "distance and k cannot both be given"),
        ("single_linkage", "k => 0", "k must be at least 1, not 0"),
    ],
)
def test_bad_arguments(sql, function, arguments, message):
    with pytest.raises(psycopg.DataError, match=message), sql.transaction():
        sql.execute(f"SELECT * FROM {function}('spots', 'x, y', {arguments})")


def test_a_stored_model_repeats_the_fit(sql):
    sql.execute(
        """SELECT cluster_fit('spot_model', 'spots', 'x, y', 'hdbscan',
                              '{"min_cluster_size": 8, "selection": "leaf", "partition_by": "side"}')"""
    )
    fit = "hdbscan('spots', 'x, y', 8, selection => 'leaf', partition_by => 'side')"
    predicted = "cluster_predict_measures('spot_model', 'spots')"
    assert column(sql, "cluster", predicted) == column(sql, "cluster", fit)
    assert column(sql, "(measures -> 'probability')::float8", predicted) == column(sql, "probability", fit)


def test_a_model_of_a_cut_on_the_globe_labels_new_rows(sql):
    sql.execute(
        """SELECT cluster_fit('globe_model', 'spots', 'x, y', 'hdbscan',
                              '{"min_cluster_size": 30, "eps": 300000, "metric": "geodesic", "max_eps": 1e6}')"""
    )
    new = "SELECT * FROM (VALUES (1, 23, 3), (2, 43, 3), (3, 13, 3), (4, -120, 80)) t(id, x, y)"
    fitted = column(sql, "cluster", "cluster_predict('globe_model', 'spots')")
    assert column(sql, "cluster", f"cluster_predict('globe_model', '{new}')") == [*fitted[:2], None, None]
    assert fitted[:3] == [0, 1, 2]


@pytest.mark.parametrize("function", ["optics", "hdbscan", "hdbscan_tree"])
def test_the_memory_limit_is_kept(sql, function):
    sql.execute("SET LOCAL pgclust.max_memory = '16MB'")
    source = "SELECT id, sqrt(id) AS x FROM generate_series(1, 100000) id"
    with (
        pytest.raises(psycopg.errors.OutOfMemory, match=r"the (order of the rows|cluster tree|core|k-d)"),
        sql.transaction(),
    ):
        sql.execute(f"SELECT count(*) FROM {function}('{source}', 'x')")


@pytest.mark.parametrize(("name", "size", "score"), [("hdbscan", 15, 0.75), ("spiral", 5, 0.9)])
def test_labelled_sets(sql, shared_data, name, size, score):
    (path,) = (shared_data / "labelled").glob(f"*{name}.csv*")
    x, y, labels = np.loadtxt(path, delimiter=",", skiprows=1).T
    sql.execute(
        "CREATE TABLE known AS SELECT * FROM unnest(%s::float8[], %s::float8[]) WITH ORDINALITY t(x, y, id)",
        (x.tolist(), y.tolist()),
    )
    found = column(sql, "coalesce(cluster, -1)", f"hdbscan('known', 'x, y', {size})")
    assert adjusted_rand_score(labels, found) > score
