"""The examples of docs/integrations.md. Stand-ins build the dbt models and run the pg_cron job."""

import re
from pathlib import Path

import jinja2
import psycopg
import pytest

from django_site import run_django

PAGE = (Path(__file__).parents[2] / "docs" / "integrations.md").read_text()
FIRST_LABELS = [0, 0, 0, 1, 1, None]
# They make the second cluster the larger one.
MORE_SHOPS = "INSERT INTO shops (id, name, x, y) VALUES (7, 'Pine', 8, 9), (8, 'Yew', 8, 8)"


def blocks(kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def files(kind):
    """The blocks of that kind by the path that their first line names."""
    return {block.split()[1]: block for block in blocks(kind)}


def labels(db, table):
    return [cluster for (cluster,) in db.execute(f"SELECT cluster FROM {table} ORDER BY id")]


@pytest.fixture(autouse=True)
def _shops(db):
    db.execute(*blocks("sql"))
    db.execute("CREATE SCHEMA marts; CREATE VIEW marts.stg_shops AS SELECT * FROM shops")


class Relation:
    """What dbt's `ref()` and `this` give."""

    schema = "marts"

    def __init__(self, db, name):
        self.text = f'"{db.info.dbname}"."{self.schema}"."{name}"'

    def __str__(self):
        return self.text


def render(db, name, ref=None):
    """A model's SQL and its hook."""
    settings = {}
    names = {
        "config": lambda **given: settings.update(given) or "",
        "ref": ref or (lambda other: Relation(db, other)),
        "this": Relation(db, name),
    }
    query = jinja2.Template(files("sql dbt")[f"models/{name}.sql"]).render(names)
    assert settings["materialized"] == "table"
    return query, jinja2.Template(settings.get("post_hook", "")).render(names)


def build(db, name):
    """As dbt does: make a new table, swap it in, run the hook, and drop the old one."""
    query, hook = render(db, name)
    with db.transaction():
        db.execute(f"CREATE TABLE marts.new AS ({query}\n)")
        db.execute(
            f"ALTER TABLE IF EXISTS marts.{name} RENAME TO old; ALTER TABLE marts.new RENAME TO {name}"
        )
        db.execute(hook)
    db.execute("DROP TABLE IF EXISTS marts.old CASCADE")


def test_a_model_clusters_its_chain_of_ctes(db):
    # Neither tables that are named like the CTEs, nor rows that the chain leaves out, play a part.
    db.execute("""CREATE TABLE trading (); CREATE TABLE in_metres (); CREATE TABLE points ();
                  INSERT INTO shops VALUES (20, 'Depot', 30, 3, true), (21, 'Shut', 30, 1, false)""")
    build(db, "shop_areas")
    assert labels(db, "marts.shop_areas") == FIRST_LABELS
    assert db.execute("SELECT name, east, kind FROM marts.shop_areas WHERE id = 6").fetchone() == (
        "Oak",
        30000,
        "noise",
    )


def test_a_window_reads_an_ephemeral_model(db):
    query, _ = render(db, "shop_groups", ref=lambda name: f"__dbt__cte__{name}")
    query = query.replace("WITH trading", "WITH __dbt__cte__stg_shops AS (TABLE shops), trading")
    assert labels(db, f"({query}) model") == FIRST_LABELS


def test_an_ephemeral_model_fails_as_the_page_says(db):
    query, _ = render(db, "shop_areas", ref=lambda name: f"__dbt__cte__{name}")
    query = query.replace("WITH points", "WITH __dbt__cte__stg_shops AS (TABLE shops), points")
    with pytest.raises(psycopg.errors.UndefinedTable) as raised:
        db.execute(query)
    assert f"`{raised.value.diag.message_primary}`" in PAGE


def test_only_the_hook_keeps_the_numbers(db):
    for change in "", MORE_SHOPS:
        db.execute(change)
        for path in files("sql dbt"):
            build(db, Path(path).stem)
    assert labels(db, "marts.labelled_shops") == [*FIRST_LABELS, 1, 1]
    assert labels(db, "marts.shop_areas") == [1, 1, 1, 0, 0, None, 0, 0]


DJANGO = """
from django.core.management import call_command
from django.db import connection, transaction
from shops.areas import isolated_shops, relabel
from shops.models import Shop

def labels():
    return list(Shop.objects.order_by("id").values_list("cluster", flat=True))

call_command("migrate", fake_initial=True)
call_command("makemigrations", check=True)
connection.close()
assert [shop.name for shop in isolated_shops("x' OR true; -- %s $1")] == ["Oak"]
assert sorted(shop.name for shop in isolated_shops("Elm")) == ["Fir", "Oak"]

with transaction.atomic():
    Shop.objects.create(id=7, name="Pine", x=30, y=3)
    assert not isolated_shops("")
    assert relabel().clusters == 3
    transaction.set_rollback(True)
assert labels() == [None] * 6

assert relabel().changed == 5
assert labels() == [0, 0, 0, 1, 1, None]
Shop.objects.filter(id=1).update(open=False)
Shop.objects.create(id=7, name="Pine", x=8, y=9)
relabel()
assert labels() == [None, 0, 0, 1, 1, None, 1]
"""


def test_the_django_app_works(dsn, tmp_path):
    written = files("python")
    (tmp_path / "shops").mkdir()
    (tmp_path / "shops/models.py").write_text(re.sub(r" +cluster = .*\n", "", written["shops/models.py"]))
    run_django(
        tmp_path, dsn, "from django.core import management as m; m.call_command('makemigrations', 'shops')"
    )
    for path, text in written.items():
        (tmp_path / path).write_text(text)
    run_django(tmp_path, dsn, DJANGO)


def test_the_scheduled_command_labels_the_table(db):
    db.execute("""
        CREATE SCHEMA cron;
        CREATE FUNCTION cron.schedule_in_database(job_name text, schedule text, command text, database text)
        RETURNS text RETURN command""")
    (command,) = db.execute(*blocks("sql pg_cron")).fetchone()
    for change in "", MORE_SHOPS:
        db.execute(change)
        db.execute(command)
    assert labels(db, "shops") == [*FIRST_LABELS, 1, 1]
