"""Every ```sql block of the README and the manual runs, page by page, in a fresh database.

An ```output block directly after one shows what it gives, as psql would: its messages, then its last result or its
error. A ```text block is for what cannot run, such as a signature, and never for output.
"""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from queries import messages

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MARKER_BY_EXTENSION = {"postgis": pytest.mark.postgis, "vector": pytest.mark.pgvector}

# The examples that need more than a fresh database, each with the one page whose test runs them.
PAGE_BY_SPECIAL_EXAMPLE = {
    "sql household": "parameters.md",
    "sql second-session": "administration.md",
    "sql dbt": "integrations.md",
    "sql pg_cron": "integrations.md",
}
BLOCK = re.compile(
    r"^```(?P<kind>[^\n]*)\n(?P<body>.*?)^```$(?:\n\n```output\n(?P<shown>.*?)^```$)?",
    re.MULTILINE | re.DOTALL,
)
TABLE_RULE = re.compile(r"-+(\+-+)*")
# A signature, a statement, a command, or a line of a crontab.
START_OF_INPUT = re.compile(r"\w+\(\w+, |(SELECT|CREATE|SET|pgclust) |\d+ \d+ \* ")
SIGN_OF_OUTPUT = re.compile(
    r"^\s*(-- |# )?((NOTICE|WARNING|ERROR|DETAIL|HINT):  |-{3,}[-+]*$|\(\d+ rows?\)$)|\w \| +\w", re.MULTILINE
)


def steps(text, kind="sql"):
    """Each example of that kind, with the output that is shown for it, or None."""
    return [(block["body"], block["shown"]) for block in BLOCK.finditer(text) if block["kind"] == kind]


def examples(page):
    return [example for example, _ in steps(page.read_text())]


def cells(output):
    """The lines of an output as lists of cells, without psql's padding and rules."""
    lines = [line for line in output.splitlines() if not TABLE_RULE.fullmatch(line)]
    return [[cell.strip() for cell in line.split("|")] for line in lines]


def message_lines(diagnostic):
    parts = {
        diagnostic.severity_nonlocalized: diagnostic.message_primary,
        "DETAIL": diagnostic.message_detail,
        "HINT": diagnostic.message_hint,
    }
    return [f"{label}:  {text}" for label, text in parts.items() if text]


def result_lines(cursor):
    """The header and the rows, each value in the server's own text."""
    if cursor.description is None:
        return []
    columns, value = range(len(cursor.description)), cursor.pgresult.get_value
    rows = [[(value(row, column) or b"").decode() for column in columns] for row in range(cursor.rowcount)]
    return [" | ".join(row) for row in ([column.name for column in cursor.description], *rows)]


def output_of(db, example, may_fail=False):
    """Runs the example, and returns its messages and then its last result or its error."""
    lines = []

    def collect(diagnostic):
        lines.extend(message_lines(diagnostic))

    db.add_notice_handler(collect)
    try:
        cursor = db.execute(example)
    except psycopg.Error as error:
        if not may_fail:
            raise
        return "\n".join(lines + message_lines(error.diag))
    finally:
        db.remove_notice_handler(collect)
    while cursor.nextset():
        pass
    assert cursor.description is None or cursor.rowcount > 0, f"no rows from:\n{example}"
    return "\n".join(lines + result_lines(cursor))


def run_page(db, text):
    for example, shown in steps(text):
        given = output_of(db, example, may_fail=shown is not None)
        assert shown is None or cells(given) == cells(shown), f"another output from:\n{example}\n{given}"


def unchecked_blocks(name, text):
    """The blocks of a page that hold output which no test compares, or an example which none runs."""
    runs = {"sql", *(kind for kind, page in PAGE_BY_SPECIAL_EXAMPLE.items() if page == name)}

    def is_in_order(kind, body, shown):
        if SIGN_OF_OUTPUT.search(body):
            return False
        if kind in runs:
            return True
        return shown is None and (
            START_OF_INPUT.match(body) if kind == "text" else kind in ("sh", "py", "python")
        )

    return [block[0] for block in BLOCK.finditer(text) if not is_in_order(*block.groups())]


def case(page):
    needed = re.findall(r"CREATE EXTENSION IF NOT EXISTS (\w+)", "".join(examples(page)))
    return pytest.param(
        page,
        id=page.name,
        marks=[MARKER_BY_EXTENSION[name] for name in needed if name in MARKER_BY_EXTENSION],
    )


@pytest.mark.parametrize("page", [case(page) for page in PAGES if examples(page)])
def test_the_examples_run(db, page):
    run_page(db, page.read_text())


SAMPLE_PAGE = """
```sql
DO $$BEGIN RAISE NOTICE 'two rows' USING HINT = 'Count them.'; END$$;
SELECT * FROM (VALUES (1, NULL, 0.5), (2, true, 1.5)) t (id, flag, x);
```

```output
NOTICE:  two rows
HINT:  Count them.
 id | flag |  x
----+------+-----
  1 |      | 0.5
  2 | t    | 1.5
```

```sql
SELECT 1 / 0;
```

```output
ERROR:  division by zero
```
"""


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("| 1.5", "| 1.6"),
        ("| flag |", "| mark |"),
        ("|      | 0.5", "| 0.5  |"),
        ("  2 | t    | 1.5\n", ""),
        ("NOTICE:  two", "WARNING:  two"),
        ("HINT:  Count them.\n", ""),
        ("by zero", "by one"),
        ("1 / 0", "1 / 1"),
    ],
)
def test_a_wrong_output_is_rejected(module_db, right, wrong):
    run_page(module_db, SAMPLE_PAGE)
    with pytest.raises(AssertionError, match="another output"):
        run_page(module_db, SAMPLE_PAGE.replace(right, wrong))


# That page is for developers, and shows the source's layout in plain blocks.
@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name != "architecture.md"], ids=lambda page: page.name
)
def test_no_shown_output_goes_unchecked(page):
    assert unchecked_blocks(page.name, page.read_text()) == []


@pytest.mark.parametrize(
    "text",
    [
        SAMPLE_PAGE.replace("```output", "```text"),
        SAMPLE_PAGE.replace("```output", "```"),
        SAMPLE_PAGE.replace("```output", "It gives:\n\n```output"),
        SAMPLE_PAGE.replace("```sql", "```sql household"),
        SAMPLE_PAGE.replace("```sql", "```sh"),
        "```text\n42\n```",
        "```text\nSELECT 1, 2;\n  1 | 2\n```",
        "```sql\nSELECT f();\n-- NOTICE:  done\n```",
    ],
    ids=["text", "bare", "apart", "special", "shell", "value", "mixed", "comment"],
)
def test_an_unchecked_output_is_found(text):
    assert unchecked_blocks("sample.md", SAMPLE_PAGE) == []
    assert unchecked_blocks("sample.md", text) != []


def test_a_second_session_sees_the_progress_that_is_shown(db, dsn):
    ((query, shown),) = steps((ROOT / "docs/administration.md").read_text(), "sql second-session")
    db.execute("""CREATE TABLE wide AS SELECT id, ARRAY(SELECT random() + 0 * id FROM generate_series(1, 24)) AS v
                  FROM generate_series(1, 50000) id""")
    slow = "SELECT * FROM dbscan('wide', 'v', 0.8, method => 'kdtree')"

    def any_numbers(output):
        return cells(re.sub(r"\d+", "0", output))

    seen = None
    with psycopg.connect(dsn, autocommit=True) as busy, ThreadPoolExecutor(1) as pool:
        call, deadline = pool.submit(busy.execute, slow), time.monotonic() + 120
        try:
            while seen != any_numbers(shown) and not call.done() and time.monotonic() < deadline:
                time.sleep(0.05)
                seen = any_numbers("\n".join(result_lines(db.execute(query))))
        finally:
            busy.cancel_safe()
    assert seen == any_numbers(shown)


def test_dbscan_raises_the_notices_that_are_listed(db):
    section = (ROOT / "docs/diagnostics.md").read_text().split("| NOTICE | When |")[1].split("\n\n")[0]
    listed = re.findall(r"(?m)^\| `(.*?)` \|", section)
    source = "SELECT id, id / 50 * 100 + id % 50 AS x FROM generate_series(1, 100) id"
    for notice, eps in zip(listed, (None, 0.1, 1000), strict=True):
        with messages(db) as received:
            db.execute("SELECT count(*) FROM dbscan(%s, 'x', %s)", [source, eps])
        pattern = r"[\d.,]+".join(map(re.escape, notice.split("...")))
        assert any(level == "NOTICE" and re.fullmatch(pattern, text) for level, text, _ in received), received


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
