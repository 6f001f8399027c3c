"""dbscan() on points against PostGIS, against leaving the database, and against its own floors."""

from functools import partial

from psycopg import sql

from pgclust.bench import Bench, Rows, Skip, at_most, beside, call, case, faster, peers
from pgclust.bench.agreement import compare, compare_counts
from pgclust.bench.database.scratch import Table
from pgclust.bench.datasets import blobs
from pgclust.bench.session import whole_query


@case("postgis-eps50", "Blobs, 1 M PostGIS points, eps 50, min_points 10", eps=50, times=10)
@case("postgis-eps200", "Blobs, 1 M PostGIS points, eps 200, min_points 10", eps=200, times=30)
def against_postgis(bench: Bench, eps: float, times: float) -> Rows:
    table = bench.table(bench.data.blobs(1_000_000), "geometry")
    ours = bench.algorithm("dbscan", table, eps=eps, min_points=10)
    theirs = peers.postgis(bench, table, eps, 10)
    yield faster(ours, theirs, times)
    yield compare_counts(ours, theirs)


def _against_round_trip(bench: Bench, table: Table, eps: float, min_points: int) -> Rows:
    ours = bench.algorithm("dbscan", table, eps=eps, min_points=min_points)
    theirs = peers.round_trip(bench, table, eps, min_points)
    yield faster(ours, theirs)
    labels = bench.clustering("dbscan", table, eps=eps, min_points=min_points)
    yield compare(labels, peers.PYPI_DBSCAN, theirs.value, oracle=False)


@case("round-trip-eps50", "Blobs, 1 M PostGIS points, eps 50, min_points 10", eps=50)
@case("round-trip-eps200", "Blobs, 1 M PostGIS points, eps 200, min_points 10", eps=200)
def blobs_round_trip(bench: Bench, eps: float) -> Rows:
    yield from _against_round_trip(bench, bench.table(bench.data.blobs(1_000_000), "geometry"), eps, 10)


@case("household-eps100", "Household, 2 M rows in 7 dimensions, eps 100, min_points 100", eps=100)
@case("household-eps500", "Household, eps 500, min_points 100", eps=500)
@case("household-eps1000", "Household, eps 1000, min_points 100", eps=1000)
@case("household-eps5000", "Household, eps 5000, min_points 100", eps=5000)
def household_round_trip(bench: Bench, eps: float) -> Rows:
    yield from _against_round_trip(bench, bench.table(bench.data.household()), eps, 100)


@case("gist-points", "gist, Blobs 100,000 in a point column, eps 200, min_points 10")
def gist(bench: Bench) -> Rows:
    data = bench.data.blobs(100_000)
    indexed, plain = bench.table(data, "point", index=True), bench.table(data, "point")
    join = peers.self_join(bench, indexed, 200)
    own = bench.algorithm("dbscan", indexed, label="gist, own index", eps=200, min_points=10, method="gist")
    yield at_most(own, join, 1.5)
    copy = bench.algorithm("dbscan", plain, label="gist, no own index", eps=200, min_points=10, method="gist")
    yield beside(copy, join)
    yield compare_counts(own, copy)


@case("ten-million", "Blobs, 10 M rows against 1 M at the same density, eps 50, min_points 10")
def ten_million(bench: Bench) -> Rows:
    tables = [bench.table(bench.data.blobs(rows, same_density=True)) for rows in (10_000_000, 1_000_000)]
    # Both get three runs. One run of the large table would read it from disk, and the small one's best would not.
    time_dbscan = partial(bench.algorithm, "dbscan", patience=60, eps=50, min_points=10)
    large, small = (time_dbscan(table, label=f"dbscan, {table.rows:,} rows") for table in tables)
    yield at_most(large, small, 12)


# The baseline borrows the folder that the engine's numba comes from, and a temporary one for its kernel.
PREPARE_KERNEL = """
import pathlib, sys, tempfile
folder = tempfile.mkdtemp(prefix='pgclust_bench_')
pathlib.Path(folder, 'one_kernel.py').write_text(
    'import numba\\n@numba.njit(cache=True)\\ndef total(values):\\n    return values.sum()\\n')
folders = [folder, str(pathlib.Path(sys.modules['numba'].__file__).parents[1])]
plpy.prepare("SELECT set_config('bench.folders', to_json($1)::text, false)", ['text[]']).execute([folders])
"""
RUN_KERNEL = """
import sys
sys.path[:0] = {folders!r}
import numpy, one_kernel
one_kernel.total(numpy.ones(1000))
"""


def _in_plpython(code: str) -> str:
    return sql.SQL("DO {} LANGUAGE plpython3u").format(code).as_string()


@case("first-call", "First call in a new connection, 1,000 rows")
def first_call(bench: Bench) -> Rows:
    if bench.connection.info.parameter_status("is_superuser") != "on":
        raise Skip("needs a superuser, to run the baseline in PL/Python")
    query = whole_query(call("dbscan", bench.table(blobs(1000)), eps=2000, min_points=10))
    bench.connection.execute(query)
    bench.connection.execute(_in_plpython(PREPARE_KERNEL))
    ((folders,),) = bench.connection.execute("SELECT current_setting('bench.folders')::json")
    try:
        baseline = _in_plpython(RUN_KERNEL.format(folders=folders))
        bench.sql("compile", baseline, once=True)
        ours = bench.cold("dbscan", query)
        yield at_most(ours, bench.cold("import numba, run a cached kernel", baseline), 1.5)
    finally:
        bench.connection.execute(_in_plpython(f"import shutil; shutil.rmtree({folders[0]!r})"))
