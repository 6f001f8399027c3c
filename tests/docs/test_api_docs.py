"""The examples of the pages on Python, in order."""

import re
import shlex
import signal
from pathlib import Path

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from typer.testing import CliRunner

from pgclust.cli import build_app

DOCS = Path(__file__).parents[2] / "docs"
PAGE = DOCS / "python.md"


def blocks(language, page=PAGE):
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    assert found
    return found


def test_the_examples_without_the_extension_run(server, database_name, db, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    db.execute("DROP EXTENSION pgclust")
    url = server.url(database_name, "ordinary")
    for page in "any_postgresql.md", "frames.md":
        names = {"DATABASE_URL": url}
        exec(compile("".join(blocks("python", DOCS / page)), page, "exec"), names)
        names["db"].close()
    for line in "".join(blocks("sh", DOCS / "any_postgresql.md")).splitlines():
        ended = CliRunner().invoke(build_app(), shlex.split(line.replace("$DATABASE_URL", url))[1:])
        assert ended.exit_code == 0, ended.output
    assert "0 changed" in ended.output


@pytest.mark.postgis
def test_the_comparison_with_scikit_learn_runs(dsn, db):
    page, names = DOCS / "coming_from.md", {"DATABASE_URL": dsn}
    db.execute(blocks("sql", page)[0])
    exec(compile("".join(blocks("python", page)), page, "exec"), names)
    names["db"].close()


def test_the_examples_run(dsn, db, monkeypatch):
    monkeypatch.setattr("pgclust.deploy.private.PrivateServer.start", lambda _: dsn)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    names = {"__name__": __name__}
    for block in blocks("python"):
        exec(compile(block, PAGE, "exec"), names)
    names["db"].close()

    for line in "".join(blocks("sh")).splitlines():
        ended = CliRunner().invoke(build_app(), [*shlex.split(line)[1:], "--dsn", dsn])
        assert ended.exit_code == 0, ended.output
    assert db.execute("SELECT count(DISTINCT area) FROM shops").fetchone() == (2,)
    assert db.execute("SELECT count(DISTINCT cluster) FROM segments").fetchone() == (2,)

    for step, installed in ("downgrade", 0), ("upgrade", 1):
        with (
            names["engine"].begin() as connection,
            Operations.context(MigrationContext.configure(connection)),
        ):
            names[step]()
        assert db.execute("SELECT FROM pg_extension WHERE extname = 'pgclust'").rowcount == installed
    names["engine"].dispose()
