"""Every ```sql block of the README and the manual runs, page by page, in a fresh database."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MARKER_BY_EXTENSION = {"postgis": pytest.mark.postgis, "vector": pytest.mark.pgvector}


def examples(page):
    return re.findall(r"^```sql\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def case(page):
    needed = re.findall(r"CREATE EXTENSION IF NOT EXISTS (\w+)", "".join(examples(page)))
    return pytest.param(
        page,
        id=page.name,
        marks=[MARKER_BY_EXTENSION[name] for name in needed if name in MARKER_BY_EXTENSION],
    )


@pytest.mark.parametrize("page", [case(page) for page in PAGES if examples(page)])
def test_the_examples_run(db, page):
    for example in examples(page):
        cursor = db.execute(example)
        while cursor.nextset():
            pass
        assert cursor.description is None or cursor.rowcount > 0, f"no rows from:\n{example}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def run_inputs_page(db, *words):
    """Run the one example of the page on inputs that has all these words, and return its last result."""
    (example,) = (text for text in examples(ROOT / "docs/inputs.md") if all(word in text for word in words))
    cursor = db.execute(example)
    while cursor.nextset():
        pass
    return cursor.fetchall(), example[example.rindex("\n\n") :]


@pytest.mark.postgis
def test_the_outlines_stay_narrow_at_the_antimeridian(db):
    _, query = run_inputs_page(db, "ST_ConvexHull")
    db.execute("""TRUNCATE places; INSERT INTO places (name, population, lat, lon) VALUES
                  ('a', 300000, -16.8, 179.97), ('b', 200000, -16.85, -179.98), ('c', 100000, -16.78, -179.96)""")
    ((_, _, outline),) = db.execute(query).fetchall()
    widths = db.execute(
        "SELECT ST_XMax(geom) - ST_XMin(geom), ST_XMax(geom) FROM ST_Dump(%s::geometry)", [outline]
    ).fetchall()
    assert sorted(widths) == [pytest.approx((0.03, 180)), pytest.approx((0.04, -179.96))]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_the_join_on_a_key_of_several_columns_holds_in_any_time_zone(db, zone):
    db.execute(f"SET TimeZone = '{zone}'")
    assert len(run_inputs_page(db, "vehicle")[0]) == 3


def test_no_page_or_hint_numbers_rows_to_make_an_id():
    """Two readings of a source may number its rows differently."""
    files = [*PAGES, *(ROOT / "plpython").rglob("*.py"), *(ROOT / "client/pgclust/report").glob("*.*")]
    assert [
        path for path in files if re.search(r"(?i)row_number\(\) OVER \([^)]*\) AS id", path.read_text())
    ] == []
