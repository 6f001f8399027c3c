"""pgclust report and pgclust.plot."""

import base64
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import psycopg
import pytest
from matplotlib.figure import Figure
from psycopg.sql import Identifier

import client_engine
import pgclust
from pgclust import plot
from pgclust.report import write_report
from point_tables import create_points, select

pytestmark = [pytest.mark.both_engines, pytest.mark.filterwarnings("ignore::pgclust.ClientEngineWarning")]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], {}
        self.feed(path.read_text())
        self.pictures = [ElementTree.fromstring(base64.b64decode(link.split(",")[1])) for link in self.links]

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        if self.tags and data.strip():
            self.texts.setdefault(self.tags[-1], []).append(data)

    def scatter_text(self):
        return " ".join(self.pictures[0].itertext())


def rows_of(sql, step):
    """Runs one of a page's next steps, which is Python where the database lacks the extension."""
    if sql.info.dbname.startswith(client_engine.PREFIX):
        return list(eval(step, {"db": pgclust.connect(sql)}))
    return sql.cursor(row_factory=psycopg.rows.dict_row).execute(step).fetchall()


@pytest.fixture
def report(sql, tmp_path):
    def write(**arguments):
        findings = write_report(
            pgclust.connect(sql), {"source": "points", "features": "*"} | arguments, tmp_path / "page.html"
        )
        return findings.facts, Page(tmp_path / "page.html")

    return write


@pytest.fixture
def ax():
    return Figure().add_subplot()


def three_blobs(count, dims=2):
    return np.random.default_rng(0).normal(size=(count, dims)) + np.arange(count)[:, None] % 3 * 12


def test_the_page_states_what_the_functions_give_and_its_sql_runs(sql, report):
    rows = np.arange(600)
    create_points(
        sql, three_blobs(600), part=rows % 2, w=rows % 3 + 1, day=np.datetime64("2020-01-01") + rows % 5
    )
    common = {"partition_by": "part", "weight_column": "w", "time_column": "day", "time_eps": "3 days"}
    common |= {"min_points": 8, "standardize": True}
    facts, page = report(**common)

    assert facts["suggestion"] == select(sql, "dbscan_suggest", **common)[0]._asdict()
    swept = select(sql, "dbscan_sweep", eps_values=[float(row["eps"]) for row in facts["sweep"]], **common)
    assert facts["sweep"] == [row._asdict() for row in swept]
    clusters = [row["cluster"] for row in rows_of(sql, page.texts["pre"][0])]
    assert [row["size"] for row in facts["largest"]] == [clusters.count(number) for number in range(6)]
    assert page.texts["dd"][0] == "600"
    assert page.texts["dd"][3] == "6"
    assert len(page.pictures) == 4
    assert all(link.startswith("data:") for link in page.links)
    assert all(rows_of(sql, statement) for statement in page.texts["pre"])


def test_names_from_the_database_stay_text(sql, report):
    name, column = "<script>'%s\\\"</script>", "<b>$\\frac$ & 東京\x01"
    create_points(sql, three_blobs(60), part=["<iframe>"] * 60)
    table, feature = Identifier(name).as_string(), Identifier(column).as_string()
    sql.execute(
        f"CREATE TABLE {table} AS SELECT '<video>' || id AS id, x0 AS {feature}, x1, part FROM points"
    )
    _, page = report(source=table, features=f"{feature}, x1", partition_by="part")
    assert not {"script", "b", "iframe", "video"} & set(page.tags)
    assert page.texts["h1"] == [f"Clusters of {table}"]
    assert "<iframe>" in page.texts["td"]
    assert column[:-1] in page.scatter_text()
    assert len(rows_of(sql, page.texts["pre"][0])) == 60


def test_a_large_table_is_clustered_whole_and_drawn_by_a_sample(sql, report, tmp_path):
    sql.execute("""
        CREATE TABLE points AS
        SELECT id, id % 4 * 9 + random() AS x, random() AS y FROM generate_series(1, 120000) id""")
    facts, _ = report()
    assert [row["size"] for row in facts["largest"]] == [30000] * 4
    assert len(facts["scatter"]["clusters"]) == 30000
    assert (tmp_path / "page.html").stat().st_size < 1_500_000


@pytest.mark.parametrize(
    ("points", "arguments", "title"),
    [
        ([[1, 2]], {}, "x0"),
        ([[0, 0, 0]] * 9 + [[np.nan, 0, 0]], {}, "principal component 1"),
        (three_blobs(150, 1), {"eps": 1e-9}, "row"),
        (three_blobs(20, 30), {"metric": "cosine"}, "principal component 2"),
        (three_blobs(90) * 1e200, {}, "x1"),
    ],
)
def test_odd_tables_get_a_page(sql, report, points, arguments, title):
    create_points(sql, points)
    assert title in report(**arguments)[1].scatter_text()


@pytest.mark.postgis
def test_longitude_and_latitude_make_a_map_however_they_come(sql, report):
    create_points(sql, three_blobs(90) + np.array([0, 50]))
    source = "SELECT id, x0 AS lon, x1 AS lat, ST_Point(x0, x1, 4326)::geography AS place FROM points"
    by_name, _ = report(source=source, features="lat, lon", metric="euclidean")
    by_type, page = report(source=source, features="place")
    assert by_name["scatter"]["lonlat"]
    assert by_name["scatter"]["points"] == by_type["scatter"]["points"]
    assert "longitude" in page.scatter_text()


def test_the_command_writes_a_page_as_a_reader_or_says_why_not(server, database_name, role_db, tmp_path):
    create_points(role_db, np.vstack([three_blobs(90), [np.nan, 0]]))
    role_db.execute(
        "ALTER ROLE CURRENT_USER IN DATABASE " + database_name + " SET default_transaction_read_only = on"
    )

    def run(*arguments):
        command = [
            sys.executable,
            "-m",
            "pgclust",
            "report",
            *arguments,
            "--dsn",
            server.url(database_name, "ordinary"),
        ]
        environment = {"PYTHONPATH": str(Path(pgclust.__file__).parents[1]), "HOME": str(Path.home())}
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment)

    refused = run("points", "x0, nope")
    assert (refused.returncode, list(tmp_path.iterdir())) == (1, [])
    assert refused.stderr == 'error: column "nope" does not exist in the source\n'
    assert run("points", "x0", "--eps", "nan").returncode == 2
    done = run("POINTS", "X0, x1", "--eps", "3")
    assert done.stdout == "eps 3, min_points 4: 3 clusters, 0.0% noise\nWrote pgclust-report.html\n"
    assert "skipped 1 row" in done.stderr
    assert any("Skipped 1 row" in text for text in Page(tmp_path / "pgclust-report.html").texts["p"])


@pytest.mark.parametrize("as_frames", [False, True])
def test_the_plots_take_the_clients_results(sql, as_frames):
    points = np.vstack([three_blobs(90), [99, 99], [np.nan, 0]])
    create_points(sql, points)
    client, axes = pgclust.connect(sql), Figure().subplots(4)

    def rows(function, **arguments):
        with pytest.warns(pgclust.ServerWarning, match="skipped"):
            result = client.call(function, "points", ["x0", "x1"], **arguments)
        return result.to_pandas() if as_frames else result

    drawn = plot.clusters(points, rows("dbscan", eps=3)["cluster"], ax=axes[0]).collections[0]
    shades, counts = np.unique(drawn.get_facecolors(), axis=0, return_counts=True)
    assert sorted(counts) == [1, 30, 30, 30]
    assert tuple(shades[counts.argmin(), :3]) == plot.NOISE_COLOUR

    curve, suggestion = rows("k_distance"), rows("dbscan_suggest")
    line, eps = plot.k_distance(curve, suggestion, ax=axes[1]).lines
    assert line.get_ydata().tolist() == list(curve["distance"])
    assert eps.get_ydata()[0] == suggestion["eps"][0]

    lines = plot.sweep(rows("dbscan_sweep", eps_values=[0.01, 3, 500]), ax=axes[2]).lines
    assert [lines[at].get_xdata().tolist() for at in (1, 3)] == [[0.01, 500], [3, 500]]

    bars = plot.reachability(rows("optics", eps=3), 3, ax=axes[3]).patches
    assert np.count_nonzero(sum(bar.get_data().values for bar in bars) > 3) == 4


def test_a_map_has_true_proportions_and_is_not_cut_at_the_antimeridian(ax):
    plot.clusters([[179, 59], [-179, 61]], [0, 0], lonlat=True, ax=ax)
    assert ax.get_aspect() == pytest.approx(2)
    assert sorted(ax.collections[0].get_offsets()[:, 0]) == [179, 181]
    assert ax.xaxis.get_major_formatter()(181) == "-179"


@pytest.mark.parametrize("count", [5, 50])
def test_the_projection_keeps_the_distances_of_a_plane(ax, count):
    rng = np.random.default_rng(1)
    flat = rng.normal(size=(count, 2))
    plot.clusters(flat @ np.linalg.qr(rng.normal(size=(9, 2)))[0].T + 7, [0] * count, ax=ax)

    def gaps(points):
        return np.sort(np.linalg.norm(points[:, None] - points, axis=2), axis=None)

    assert gaps(np.asarray(ax.collections[0].get_offsets())) == pytest.approx(gaps(flat))


def test_plots_refuse_rows_that_do_not_fit(ax):
    with pytest.raises(ValueError, match="do not match 1 labels"):
        plot.clusters([[0, 0], [1, 1]], [0], ax=ax)
    with pytest.raises(ValueError, match="several partitions"):
        plot.reachability({"visit_order": [0, 0], "reachability": [1, 1], "cluster": [0, 1]}, ax=ax)


def test_the_manuals_plot_is_drawn(sql, monkeypatch, tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "diagnostics.md").read_text()
    sql.execute(manual.split("```sql\n")[1].split("```")[0])
    monkeypatch.setattr(pgclust, "connect", lambda: pgclust.Client(sql))
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    exec(manual.split("```python\n")[1].split("```")[0], {})
    assert (tmp_path / "k_distances.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.postgis
def test_a_source_without_a_key_in_three_dimensions_at_eps_0(sql, placement, tmp_path):
    source = "SELECT ST_PointZ(n % 2, 0, n % 3) AS g FROM generate_series(1, 60) n"
    arguments = {"source": source, "features": "g", "eps": 0.0, "options": {"z": True}}
    findings = write_report(pgclust.connect(sql), arguments, tmp_path / "report.html")
    assert (findings.facts["chosen"]["eps"], findings.facts["chosen"]["clusters"]) == (0, 6)
    assert "None" not in Page(tmp_path / "report.html").texts["td"]
    option = """options => '{"z": true}'""" if placement == "server" else "options={'z': True}"
    assert option in findings.next_steps["Label each row"]
