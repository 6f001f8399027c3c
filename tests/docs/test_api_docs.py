"""The examples of docs/python.md, in order."""

import re
import shlex
import signal
from pathlib import Path

from alembic.migration import MigrationContext
from alembic.operations import Operations
from typer.testing import CliRunner

from pgclust.cli import build_app

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


def blocks(language):
    found = re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE)
    assert found
    return found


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
