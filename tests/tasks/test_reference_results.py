"""The reference table of the shared data sets."""

import gzip
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from queries import counts, labels


def load(connection, table, columns, path):
    connection.execute(f"CREATE UNLOGGED TABLE {table} ({columns})")
    with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


@pytest.mark.parametrize(
    ("name", "eps", "min_points", "noise"),
    [("elki_three_clusters", 0.04, 20, 29), ("elki_single_link", 11.5, 120, 11)],
)
def test_elki(sql, shared_data, name, eps, min_points, noise):
    load(sql, "t", "x float8, y float8, label text", shared_data / "labelled" / f"{name}.csv")
    sql.execute("ALTER TABLE t ADD id serial")
    for method in ("gist", "scan", "grid", "kdtree"):
        assert counts(sql, "t", "x, y", eps, min_points, method=method)[::2] == (3, noise)
    if name == "elki_three_clusters":
        found = [cluster for cluster, _ in labels(sql, "t", "x, y", eps, min_points)]
        assert [found.count(cluster) for cluster in range(3)] == [150, 101, 50]


def counts_from_pairs(pairs, weights, min_points):
    totals = weights + sum(np.bincount(a, weights[b], len(weights)) for a, b in (pairs.T, pairs.T[::-1]))
    core = totals >= min_points
    links = pairs[core[pairs].all(axis=1)]
    _, component = connected_components(coo_array((np.ones(len(links)), links.T), (len(core), len(core))))
    clustered = core.copy()
    clustered[pairs[core[pairs].any(axis=1)]] = True
    return len(set(component[core])), core.sum(), (~clustered).sum()


def test_geonames(sql, shared_data):
    path = shared_data / "geonames_cities500.csv.gz"
    load(sql, "t", "id int, name text, country text, population bigint, lon float8, lat float8", path)

    # The figures that come with the data for partitions (3243, 138309, 80296) and for weights (5971, 58331, 144276)
    # are not what ST_DWithin gives on this file. These two come from pairs that reproduce its plain figures.
    places = pd.read_csv(path, keep_default_na=False)
    lon, lat = np.radians(places[["lon", "lat"]].to_numpy().T)
    radius = 6378137 / np.sqrt(1 - 0.00669437999014 * np.sin(lat) ** 2)
    xyz = radius * [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), 0.99330562000986 * np.sin(lat)]
    # The chord of 10 km is a millimetre shorter.
    pairs = KDTree(xyz.T).query_pairs(10000 - 0.001027, output_type="ndarray")
    country, ones = pd.factorize(places.country)[0][pairs], np.ones(len(places))
    assert counts_from_pairs(pairs, ones, 5) == (3187, 140432, 78066)
    by_country = counts_from_pairs(pairs[country[:, 0] == country[:, 1]], ones, 5)
    by_population = counts_from_pairs(pairs, places.population.to_numpy(float), 100000)

    for method in ("grid", "kdtree"):
        run = partial(counts, sql, "t", "lon, lat", method=method)
        assert run(0.100001, 5, metric="euclidean") == (3297, 138556, 79004)
        assert run(10000, 5, metric="geodesic") == (3187, 140432, 78066)
        assert run(10000, 5, metric="haversine") == (3187, 140444, 78046)
        assert run(10000, 5, metric="geodesic", partition_by="country") == by_country == (3249, 139881, 78565)
        assert run(10000, 100000, metric="geodesic", weight_column="population") == by_population
        assert by_population == (4938, 52430, 157081)


def test_household(sql, shared_data):
    measures = np.loadtxt(
        shared_data / "household_power.csv.gz", delimiter=",", skiprows=1, usecols=range(1, 8)
    )
    low, high = measures.min(axis=0), measures.max(axis=0)
    rows = np.empty(len(measures), [("fields", ">i2"), ("values", ">i4", (8, 2))])
    rows["fields"], rows["values"][..., 0] = 8, 4
    rows["values"][..., 1] = np.column_stack(
        [np.arange(len(rows)), np.round((measures - low) / (high - low) * 100000)]
    )
    sql.execute("CREATE UNLOGGED TABLE t (id int, a int, b int, c int, d int, e int, f int, g int)")
    with sql.cursor().copy("COPY t FROM STDIN (FORMAT binary)") as copy:
        copy.write(b"PGCOPY\n\xff\r\n\0" + bytes(8) + rows.tobytes() + b"\xff\xff")
    assert counts(sql, "t", "*", 100, 100) == (54, 76813, 1944221)
    assert counts(sql, "t", "*", 500, 100) == (79, 541283, 1389640)
    assert counts(sql, "t", "*", 1000, 100) == (55, 1096846, 829335)
    assert counts(sql, "t", "*", 5000, 100) == (8, 1938908, 68939)


@pytest.mark.parametrize("method", ["auto", "gist"])
def test_earthquakes(sql, shared_data, method):
    load(
        sql,
        "t",
        "id int, date date, lon float8, lat float8, mag real",
        shared_data / "earthquakes_1965_2016.csv",
    )
    named = {"metric": "geodesic", "time_column": "date", "time_eps": "7 days", "method": method}
    assert counts(sql, "t", "lat, lon", 100000, 5, **named) == (258, 2577, 20628)


@pytest.mark.postgis
def test_counties(sql, shared_data):
    load(
        sql,
        "t",
        "fips text PRIMARY KEY, state text, name text, g geometry",
        shared_data / "us_counties.csv.gz",
    )
    assert counts(sql, "t", "g", 0.01, 9) == (150, 322, 1325)
    sql.execute("CREATE INDEX ON t USING gist (g)")
    assert counts(sql, "t", "g", 0.01, 9) == (150, 322, 1325)


def test_clinc(sql, shared_data):
    sql.execute("CREATE UNLOGGED TABLE t (id int, v real[])")
    with sql.cursor().copy("COPY t FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["int4", "float4[]"])
        for row in enumerate(np.load(shared_data / "clinc150_minilm.npy").tolist()):
            copy.write_row(row)
    assert counts(sql, "t", "v", 0.2, 5, metric="cosine") == (506, 11441, 10111)
