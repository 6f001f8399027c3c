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
