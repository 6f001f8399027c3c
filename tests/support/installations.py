"""Copies of PostgreSQL installations that tests may install into, and of this checkout."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from pgclust.cli._connection import ADDRESS_VARIABLES
from pgclust.deploy import conda, packages
from pgclust.deploy.account import Account
from pgclust.deploy.files import exclusive
from pgclust.deploy.installation import Installation
from pgclust.deploy.private import PrivateServer

ROOT = Path(__file__).parents[2]
NEXT_VERSION = "99.0.0"

MEMBERS = """
    WITH member AS (
        SELECT classid, objid FROM pg_depend
        WHERE deptype = 'e' AND refclassid = 'pg_extension'::regclass
          AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pgclust'))"""

_DEFINITIONS = f"""{MEMBERS}
    SELECT pg_describe_object(m.classid, m.objid, 0), obj_description(m.objid, m.classid::regclass::name),
           CASE WHEN p.prokind <> 'a' THEN pg_get_functiondef(p.oid) END,
           (p.proacl, p.proparallel, c.relacl, n.nspacl)::text,
           (SELECT to_jsonb(a) - 'aggtranstype' - 'aggmtranstype' FROM pg_aggregate a WHERE aggfnoid = p.oid),
           ARRAY(SELECT (attname, format_type(atttypid, atttypmod), attnotnull)::text FROM pg_attribute
                 WHERE attrelid IN (c.oid, t.typrelid) AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
           ARRAY(SELECT pg_get_constraintdef(k.oid) FROM pg_constraint k
                 WHERE conrelid = c.oid OR contypid = t.oid ORDER BY 1)
    FROM member m
    LEFT JOIN pg_proc p ON (m.classid, m.objid) = (p.tableoid, p.oid)
    LEFT JOIN pg_class c ON (m.classid, m.objid) = (c.tableoid, c.oid)
    LEFT JOIN pg_type t ON (m.classid, m.objid) = (t.tableoid, t.oid)
    LEFT JOIN pg_namespace n ON (m.classid, m.objid) = (n.tableoid, n.oid)
    ORDER BY 1"""

# What the members, with their constraints, triggers and defaults, depend on beyond themselves, their schemas,
# pg_catalog and the required extensions; and one of those that do.
OUTSIDE_DEPENDENCIES = """
    WITH RECURSIVE part(classid, objid, is_ours) AS (
        SELECT tableoid, oid, extname = 'pgclust' FROM pg_extension
        WHERE extname IN ('pgclust', 'cube', 'plpython3u', 'plpgsql')
        UNION
        SELECT d.classid, d.objid, is_ours FROM part p
        JOIN pg_depend d ON (refclassid, refobjid) = (p.classid, p.objid) AND deptype IN ('e', 'i', 'a'))
    SELECT pg_describe_object(refclassid, refobjid, 0), min(pg_describe_object(classid, objid, 0))
    FROM part JOIN pg_depend USING (classid, objid)
    WHERE is_ours AND refclassid <> 'pg_namespace'::regclass
      AND (refclassid, refobjid) NOT IN (SELECT classid, objid FROM part)
    GROUP BY 1"""


def describe_members(connection):
    """All that defines each object of the extension."""
    with connection.transaction():
        connection.execute("SET LOCAL search_path = pg_catalog")
        return connection.execute(_DEFINITIONS).fetchall()


def pgclust(*arguments, checkout=ROOT, exit_code=0, **variables):
    """Run the command line from a checkout, and return all that it printed."""
    env = {name: value for name, value in os.environ.items() if name not in ADDRESS_VARIABLES}
    env.update({"PYTHONPATH": f"{checkout / 'client'}:{checkout / 'plpython'}", **variables})
    command = [sys.executable, "-m", "pgclust", *map(str, arguments)]
    done = subprocess.run(
        command, env=env, cwd="/", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == exit_code, done.stdout
    assert "Traceback" not in done.stdout
    return done.stdout


def copy_checkout(target):
    for name in "client", "plpython", "sql", "migrations":
        shutil.copytree(ROOT / name, target / name)
    for name in "pyproject.toml", "README.md", ".gitignore":
        shutil.copy(ROOT / name, target)
    return target


def next_version(target):
    """A checkout of a later version, with a migration that one of its functions needs."""
    project = copy_checkout(target) / "pyproject.toml"
    project.write_text(re.sub(r"(?m)^version = .*", f'version = "{NEXT_VERSION}"', project.read_text()))
    (target / "migrations" / f"{NEXT_VERSION}.sql").write_text("CREATE TYPE pgclust.news AS (headline text);")
    (target / "sql" / "functions" / "news.sql").write_text(
        "CREATE OR REPLACE FUNCTION @extschema@.news() RETURNS pgclust.news LANGUAGE sql "
        "AS $$ SELECT 'new'::text $$;"
    )
    return target


def relocate(pg_config, target, without=()):
    """PostgreSQL finds its folders relative to its programs: copy those, and link to the rest."""
    original = Installation.find(Path(pg_config))
    folders = [original.bin, original.libraries, original.extensions.parent, original.extensions]
    root = Path(os.path.commonpath(folders))
    for folder in folders:
        mirror = target / folder.relative_to(root)
        mirror.mkdir(parents=True)
        for entry in folder.iterdir():
            if folder == original.bin and entry.name in ("postgres", "initdb", "pg_ctl", "pg_config"):
                shutil.copy(entry, mirror)
            elif entry not in folders and not entry.name.startswith(("pgclust", *without)):
                (mirror / entry.name).symlink_to(entry)
    copy = Installation.find(target / original.bin.relative_to(root) / "pg_config")
    assert copy.extensions.is_relative_to(target), f"{pg_config} belongs to a build that cannot be moved"
    return copy


def from_conda(target, major=18, without=()):
    """conda-forge's builds cannot be moved, but another copy takes seconds from its package cache."""
    others = [package for package in conda.PACKAGES if not package.startswith(("postgresql=", *without))]
    with exclusive(target):
        conda.install(target / "conda", [f"postgresql={major}", *others])
    return Installation.find(target / "conda" / "bin" / "pg_config")


@cache
def _python(installation):
    return installation.python(Account.unprivileged())


def share_downloads(installation):
    """Link in packages and kernels that outlast the test, so that each is fetched and compiled once."""
    private = PrivateServer()
    private.fetch_programs()
    python = _python(installation)
    name = packages.folder_name(python)
    prefix = python.executable.parents[1]
    if (prefix / conda.MARKER).exists():
        store = prefix / "lib" / f"python{python.version}" / "site-packages"
    else:
        store = private.home / "tests" / name
        with exclusive(store.parent):
            if not store.exists():
                packages.install(store, python, private.cluster.account)
    installation.folder.mkdir()
    (installation.folder / name).symlink_to(store)
    installation.kernels.symlink_to(private.kernels)


def clusters_correctly(connection):
    source = "SELECT * FROM (VALUES (1, 0), (2, 1), (3, 2), (4, 10), (5, 11), (6, 50)) AS t (id, x)"
    labels = connection.execute(
        "SELECT cluster FROM dbscan(%s, 'x', 1.5, 2) ORDER BY id", [source]
    ).fetchall()
    return labels == [(0,), (0,), (0,), (1,), (1,), (None,)]
